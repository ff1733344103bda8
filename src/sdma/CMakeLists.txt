add_layer(sdma_packets SOURCES packet.c ring.c USES topology)
add_layer(sdma SOURCES buffer.c driver.c queue_lifetime.c queue_packets.c queue_signals.c
          USES sdma_packets route placement data_pattern dep::hsakmt)
target_sources(sdma PRIVATE device_queue.c foreign.c release_watch.c rocr.c sharing.c)
target_include_directories(sdma PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(sdma PRIVATE dep::rocr_headers)
