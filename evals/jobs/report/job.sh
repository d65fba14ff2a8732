#!/bin/sh
# Logs as it goes, and ends with its result as one JSON object.
echo "reading readings.txt"
echo '{"status": "started"}'
awk '{ sum += $1 } END { printf "{\"count\": %d, \"mean\": %.1f, \"unit\": \"kPa\"}\n", NR, sum / NR }' readings.txt
