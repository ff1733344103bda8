add_layer(route SOURCES address.c engine.c hangs.c link_kind.c route.c sockets.c survey.c USES topology)
add_layer(tuning SOURCES tuning.c tuning_file.c tuning_machine.c USES route dep::jansson m)
