add_layer(route SOURCES engine.c hangs.c route.c survey.c USES topology)
