tercet_layer(client LAYERS worker)
