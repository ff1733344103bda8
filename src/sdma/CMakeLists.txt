add_layer(sdma_packets SOURCES packet.c ring.c USES base)
add_layer(sdma SOURCES buffer.c driver.c queue_lifetime.c queue_packets.c
          USES sdma_packets route placement test_data dep::hsakmt)
