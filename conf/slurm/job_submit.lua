-- gc-ipu-network's filter for Slurm's job_submit/lua. It gives a job that asks for IPUs the pod's
-- licences, so that the job waits until it fits, and refuses at once what could never run.
-- If you have a job_submit.lua already, end it with: dofile("/etc/slurm/gc-ipu/job_submit.lua")

local sites_submit, sites_modify = slurm_job_submit, slurm_job_modify
local here = debug.getinfo(1, "S").source:match("^@(.*)/"):gsub("/gc%-ipu$", "")
local unset = 4294967294

-- Reads each pod's name and size from the Licenses in slurm.conf.
local function read_pods(path, pods, depth)
  local file = depth < 5 and io.open(path:match("^/") and path or here .. "/" .. path)
  if not file then return pods end
  for line in file:lines() do
    line = line:gsub("#.*", "")
    local included = line:match("^%s*[Ii]nclude%s+(%S+)")
    if included then read_pods(included, pods, depth + 1) end
    for name, size in line:gmatch("(ipu%-pod%-[%w._-]+):(%d+)") do
      if not name:match("_by%d+$") then pods[name] = tonumber(size) end
    end
  end
  file:close()
  return pods
end

-- Slurm's versions write "ipu:8", "gres:ipu:8", "gres/ipu:8" or "gres/ipu=8".
local function ipus_in(request)
  local ipus = 0
  for item in (request or ""):gsub("[/=]", ":"):gmatch("[^,]+") do
    item = item:gsub("^gres:", "")
    if item:match("^[^:]+") == "ipu" then ipus = ipus + (tonumber(item:match(":(%d+)$")) or 1) end
  end
  return ipus
end

-- Returns the pod and its size, or nothing and the names of all the pods.
local function choose_pod(job)
  local pods = read_pods(os.getenv("SLURM_CONF") or "slurm.conf", {}, 0)
  local names, named = {}, {}
  for name in pairs(pods) do names[#names + 1] = name end
  for feature in (job.features or ""):gmatch("[%w._-]+") do
    if pods[feature] then named[#named + 1] = feature end
  end
  local choice = #names == 1 and names or named
  if #choice == 1 then return choice[1], pods[choice[1]] end
  table.sort(names)
  return nil, names
end

-- Returns why the job is refused, if it is.
local function add_licences(job)
  for _, request in pairs({job.tres_per_job, job.tres_per_socket, job.tres_per_task}) do
    if ipus_in(request) > 0 then return "ask for IPUs with --gres=ipu:N, which is for each node" end
  end
  local ipus = ipus_in(job.tres_per_node or job.gres)
  if ipus == 0 then return end
  local pod, size = choose_pod(job)
  if not pod and #size == 0 then return end
  if not pod then return "choose a pod with --constraint: " .. table.concat(size, " or ") end
  if (job.pack_job_offset or unset) < unset then
    return "a heterogeneous job cannot have IPUs"
  end
  -- If Slurm chooses more nodes than this, the prolog corrects the licences.
  if job.min_nodes > 0 and job.min_nodes < unset then ipus = ipus * job.min_nodes end
  if ipus > size then return ("the pod has %d IPUs"):format(size) end

  local licences = {}
  for item in (job.licenses or ""):gmatch("[^,]+") do
    if not item:match("^ipu%-pod%-") then licences[#licences + 1] = item end
  end
  local block = 1
  while block <= ipus do
    local name = block == 1 and pod or ("%s_by%d"):format(pod, block)
    licences[#licences + 1] = ("%s:%d"):format(name, ipus)
    block = block * 2
  end
  if block ~= 2 * ipus then
    return ("a job's IPUs, over all its nodes, are a power of two, and %d is not"):format(ipus)
  end
  job.licenses = table.concat(licences, ",")
end

function slurm_job_submit(job, ...)
  local result = sites_submit and sites_submit(job, ...) or slurm.SUCCESS
  local refusal = result == slurm.SUCCESS and add_licences(job)
  if not refusal then return result end
  slurm.log_user("%s", "gc-ipu-network: " .. refusal)
  return slurm.ESLURM_INVALID_GRES or slurm.ERROR
end

slurm_job_modify = sites_modify or function() return slurm.SUCCESS end

return slurm.SUCCESS
