# The hall of the example route, as Nav2 saves a map. White is free and black is blocked.
image: map.png
mode: trinary
resolution: 0.05
origin: [-1.5, -1.5, 0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
