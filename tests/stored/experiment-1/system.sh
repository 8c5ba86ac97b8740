grep -q "\"on\"" && echo yes || echo no
