-- Makes the root Application wait for those that later ones need. Any other counts as healthy, as with no check.
local annotations = obj.metadata.annotations or {}
if annotations["trainops/awaited"] ~= "true" then
  return {status = "Healthy"}
end
local status = obj.status or {}
local health, sync, operation = status.health or {}, status.sync or {}, status.operationState or {}
if health.status == "Healthy" and sync.status == "Synced" then
  return {status = "Healthy"}
end
-- A failure must end the root's sync, or the commit that mends it would never be synced.
for _, condition in ipairs(status.conditions or {}) do
  if condition.type == "ComparisonError" or condition.type == "InvalidSpecError" then
    return {status = "Degraded", message = condition.message}
  end
end
if health.status == "Degraded" or operation.phase == "Failed" or operation.phase == "Error" then
  return {status = "Degraded", message = health.message or operation.message}
end
-- Trainer's Application never prunes, so what an upgrade leaves behind keeps it out of sync.
if health.status == "Healthy" and operation.phase == "Succeeded" then
  return {status = "Healthy"}
end
return {status = "Progressing", message = "Waiting for it to be synced and healthy"}
