add_layer(diagnose SOURCES access.c engines.c findings.c host.c links.c software.c USES route)
