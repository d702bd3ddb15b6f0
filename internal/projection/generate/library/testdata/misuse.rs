use subjects::dispatch::channels::{Answers, Offers};
use subjects::dispatch::tokens::{CityId, CourierId, JobId, TeamId};

fn publish(_: impl AsRef<str>) {}

fn main() -> subjects::Result<()> {
    let offer = Offers { city_id: CityId::Oslo, courier_id: CourierId::new("van-1")? };
    publish(offer.subject());
    let filter = Answers::filter_for_job(&CityId::Oslo, &JobId::new("job-0123456789abcdef")?);
    publish(&filter); // Refused.
    publish(filter.to_string()); // Refused.
    let _: subjects::Subject = Offers::filter(None, None).into(); // Refused.
    Offers { city_id: CityId::Oslo, courier_id: TeamId::new("north")? }; // Refused.
    Offers { city_id: CityId::Oslo, courier_id: "van.*" }; // Refused.
    Ok(())
}
