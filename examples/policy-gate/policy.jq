# Reads `terraform show -json PLAN`. Prints each violation and exits with 1 if there is any.

def violations:
  .change as {$before, $after, $after_unknown}
  | (select($after_unknown.rows == true) | "its rows are not known until apply, so they cannot be reviewed"),
    (select(($after // $before).force_destroy) | "force_destroy is set"),
    ($after.refused // {} | to_entries[] | "apply will refuse \(.key): \(.value)"),
    ($after.rows // {} | to_entries[]
      | (select(.value | startswith("guard-required: delete")) | "\(.key) would be deleted"),
        (.key as $id | ($after.approvals + $after.migrate)[.value | capture("; approved (?<token>\\S+)$").token] | select(. != null and . != 0)
          | "\($id) may lose \(if . < 0 then "any number of" else . end) messages"));

def losses:
  .values.rows | to_entries[] | select((.value.loss.unprocessed // 0) != 0)
  | "\(.key) would lose \(.value.loss | if .kind == "unknown" then "an unknown number of" else .unprocessed end) unprocessed messages";

[(.resource_changes[]? | select(.type == "natscontract_topology") | "\(.address): \(violations)\n"),
 (.prior_state.values.root_module.resources[]? | select(.type == "natscontract_inspection") | "\(.address): \(losses)\n")]
| if length > 0 then add | halt_error(1) else "The plan is within policy." end
