-- Never Progressing or Suspended: a queue lies in an early wave, and either would hold up the sync.
for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
  if condition.type == "Active" and condition.status == "False" then
    local stopped = condition.reason == "Stopped"
    return {status = stopped and "Healthy" or "Degraded", message = condition.message}
  end
end
return {status = "Healthy"}
