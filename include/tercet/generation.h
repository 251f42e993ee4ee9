#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tercet/export.h"
#include "tercet/model.h"
#include "tercet/session.h"

// Private text generation. docs/generation.md says who learns what.

namespace tercet {

/// How the next token is chosen. The workers learn only whether the temperature is 0.
struct Sampling {
  /// At 0 the likeliest token is taken. Otherwise it is from 0.01 to 100.
  double temperature = 0;
  /// Only so many of the likeliest tokens can be drawn, or all if it is 0.
  std::int64_t top_k = 50;
};

/// Continues one text at a time, with a decoder whose weights and caches stay on shares.
class TERCET_API Generator {
 public:
  /// For a decoder that the workers of `session` serve under that name.
  static Generator served(Session& session, const std::string& name);

  Generator(Generator&& other) noexcept;
  Generator& operator=(Generator&& other) noexcept;
  ~Generator();

  /// The most tokens of a text, with its prompt.
  std::int64_t context() const;

  /// Ends the text before, and reads the tokens of a prompt. The workers learn its length, or
  /// `padded_length` if that is more, to within 16. `on_progress` gets the part that is read.
  void start(const std::vector<std::int64_t>& prompt, std::int64_t padded_length = 0,
             const std::function<void(double)>& on_progress = {});

  /// The text's next token, which only this client learns. The workers can count the calls.
  std::int64_t next(const Sampling& sampling = {});

 private:
  friend class Decoder;
  struct State;
  explicit Generator(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// A language model in ONNX, as Optimum exports it for the task text-generation-with-past.
/// Immutable, and cheap to copy.
class TERCET_API Decoder {
 public:
  /// For texts of up to `context` tokens, or 32 if that is more. Each token attends to so many
  /// positions, however short its text is.
  static Decoder load(const std::filesystem::path& path, std::int64_t context,
                      const ModelOptions& options = {});

  std::int64_t context() const;

  /// Shares the weights. In a local session they are inputs of the first holder.
  Generator share(Session& session) const;
  /// Shares the weights, and has the workers keep them for `Generator::served` by `clients`.
  /// `Session::serve` has the rules for a name that is served already.
  void serve(Session& session, const std::string& name,
             const std::vector<std::string>& clients = {}) const;

 private:
  friend struct DecoderAccess;
  struct Contents;
  explicit Decoder(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

  std::shared_ptr<const Contents> contents_;
};

}  // namespace tercet
