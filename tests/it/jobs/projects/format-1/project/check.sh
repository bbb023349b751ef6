grep -q "$1 on" switches
