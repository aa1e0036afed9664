-- The health of a TrainJob, from its conditions.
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
  return {status = "Healthy", message = held.Complete}
end
-- The spec decides, since the condition lags behind it both ways.
if obj.spec and obj.spec.suspend then
  return {status = "Suspended", message = held.Suspended or "Suspended, or waiting in its queue"}
end
return {status = "Progressing", message = "Starting or running"}
