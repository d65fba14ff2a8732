#!/bin/bash
while IFS=, read -r item count; do
  if ((count < 50)); then echo "$item"; fi
done </app/stock.csv | sort >/app/low.txt
