tercet_layer(runtime LAYERS plan)
