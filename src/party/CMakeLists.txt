tercet_layer(party LAYERS committee)
