# Prints what must not change from run to run or from host to host, with a line for each row.
# A value by the host's clock is blanked, so that its field's presence is still compared.
def blank(names): walk(if type == "object" then with_entries(
  if .key | test("^(" + names + ")$") then .value = "*" else . end) else . end);

del(.system, .winners, .advice, .differences)
| if .findings then .findings |= map(select(.id | startswith("probe"))) else . end
| if .results then .results[] |= (
    blank("gbps|gbps_low|gbps_high|spread|round_spread|ratio.*|.*_us|packets_per_second|histogram|start_seen|drift")
    | if .load then blank("copies|checked|.*_loss|alone_gbps|device_.*") else . end
    | if .method == "ucx" then blank("path|fits_in_cache|.*numa_node") | del(.warning) else . end)
  else . end
| if .totals then .totals[] |= blank("gbps|gbps_low|gbps_high|spread|round_spread|ratio.*|.*_us") else . end
| if .retests then .retests[] |= blank(".*gbps.*|.*spread|.*_us") else . end
| blank("seconds|host|created|first_wrong_.*")
| walk(if type == "string" then
    gsub("^[^ ]+: (?<verdict>[A-Z]+ )"; "\(.verdict)") | gsub("0x[0-9a-f]{2,}|(offset|pid|process) [0-9]+"; "*")
  else . end)
| to_entries | sort_by(.key)[]
| .key as $key
| .value | if type == "array" then .[] else . end
| "\($key) \(walk(if type == "object" then to_entries | sort_by(.key) | from_entries else . end) | tojson)"
