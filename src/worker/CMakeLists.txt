add_layer(protocol SOURCES layout.c protocol.c USES base method_settings)
add_layer(worker
  SOURCES checksum.c kernel_check.c load.c peering.c serve.c sharing.c staging.c timing.c transfers.c
          verify.c
  USES protocol gpu placement data_pattern)
