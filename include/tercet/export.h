#pragma once

/// Marks what the shared library exports.
#define TERCET_API __attribute__((visibility("default")))
