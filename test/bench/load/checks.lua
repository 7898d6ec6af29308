-- For wrk: posts the lines of a file in turn, and ends with one line of JSON.
local requests, position, worker = {}, 0, nil

function setup(thread)
  worker = thread
end

function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, nil, body)
  end
  cpuAtStart = os.clock()
end

function request()
  position = position % #requests + 1
  return requests[position]
end

function done(summary, latency)
  local e, seconds = summary.errors, summary.duration / 1e6
  print(string.format('{"count": %d, "rate": %f, "p50Ms": %f, "p99Ms": %f, "generatorCpu": %f, "broken": %d, "refused": %d}',
    summary.requests, summary.requests / seconds, latency:percentile(50) / 1000, latency:percentile(99) / 1000,
    (os.clock() - worker:get("cpuAtStart")) / seconds, e.connect + e.read + e.write + e.timeout, e.status))
end
