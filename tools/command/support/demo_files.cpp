#include "support/demo_files.h"

// Defines the function `name`, which returns the contents of `file`. The assembler reads the file.
#define TERCET_EMBED(name, file)                                                       \
  asm(".pushsection .rodata\n"                                                         \
      "tercet_" #name                                                                  \
      "_start:\n"                                                                      \
      ".incbin \"" TERCET_DEMO_FOLDER "/" file                                         \
      "\"\n"                                                                           \
      "tercet_" #name                                                                  \
      "_end:\n"                                                                        \
      ".popsection");                                                                  \
  extern "C" __attribute__((visibility("hidden"))) const char tercet_##name##_start[], \
      tercet_##name##_end[];                                                           \
  std::string_view name() { return {tercet_##name##_start, tercet_##name##_end}; }

namespace tercet::command {

TERCET_EMBED(demo_model, "model.onnx")
TERCET_EMBED(demo_images, "images.npy")
TERCET_EMBED(demo_labels, "labels.npy")

}  // namespace tercet::command
