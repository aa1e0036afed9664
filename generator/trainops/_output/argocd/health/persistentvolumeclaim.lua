-- As Argo CD's own check, but a generated claim may wait for its first pod without holding up a sync.
local phase = obj.status and obj.status.phase
if phase == "Bound" then
  return {status = "Healthy"}
end
if phase == "Lost" then
  return {status = "Degraded"}
end
if phase ~= "Pending" then
  return {status = "Unknown"}
end
if (obj.metadata.annotations or {})["trainops/awaited"] == "false" then
  return {status = "Healthy", message = "Not bound yet"}
end
return {status = "Progressing"}
