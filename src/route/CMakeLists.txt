add_layer(route SOURCES engine.c hangs.c route.c USES topology)
