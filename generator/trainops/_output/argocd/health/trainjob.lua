-- Only Healthy and Degraded end a sync's wait, so a job that runs or is queued is Healthy. The message says which.
local held = {}
for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
  if condition.status == "True" then
    held[condition.type] = condition.message or condition.reason or ""
  end
end
if held.Failed then
  return {status = "Degraded", message = held.Failed}
end
if held.Complete then
  return {status = "Healthy", message = "Complete"}
end
if obj.spec and obj.spec.suspend then
  return {status = "Healthy", message = "Suspended, or waiting in its queue"}
end
return {status = "Healthy", message = "Starting or running"}
