#!/bin/bash
if diff <(printf 'hinges\nwashers\n') /app/low.txt; then reward=1; else reward=0; fi
echo $reward >/logs/verifier/reward.txt
