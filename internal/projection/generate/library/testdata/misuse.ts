import { dispatch, SubjectError } from "subjects";

const { channels, CourierId, JobId, TeamId } = dispatch;

function publish(_: string) {}

function wantRefusal(call: () => unknown) {
    try {
        call();
    } catch (error) {
        if (error instanceof SubjectError) {
            return;
        }
    }
    throw new Error(`${call} was not refused`);
}

publish(channels.offers.subject({ cityId: "oslo", courierId: CourierId.parse("van-1") }));
const filter = channels.answers.filterForJob({ cityId: "oslo", jobId: JobId.parse("job-0123456789abcdef") });
// @ts-expect-error A filter is no subject.
publish(filter);
// @ts-expect-error One token type is not another.
channels.offers.subject({ cityId: "oslo", courierId: TeamId.parse("north") });
// @ts-expect-error Plain text is no token.
wantRefusal(() => channels.offers.subject({ cityId: "oslo", courierId: "van.*" }));
// @ts-expect-error A parameter is missing.
wantRefusal(() => channels.offers.subject({ cityId: "oslo" }));
// @ts-expect-error A misspelled parameter must not become a wildcard.
wantRefusal(() => channels.offers.filter({ city: "oslo" }));
wantRefusal(() => channels.offers.filter({ cityId: undefined }));
