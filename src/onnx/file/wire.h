#pragma once

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/require.h"

namespace tercet::onnx {

/// One field of a protobuf message. Reading it as a type that it does not have is refused.
class Field {
 public:
  /// Calls `visit` for each field, and skips those that it does not read.
  template <class Visit>
  static void for_each(std::string_view message, const Visit& visit) {
    protozero::pbf_reader reader(message.data(), message.size());
    try {
      while (reader.next()) {
        Field field(reader);
        visit(field);
        if (!field.read_) reader.skip();
      }
    } catch (const protozero::exception&) {
      refuse_damage();
    }
  }

  std::uint32_t number() const { return number_; }

  std::string_view bytes() {
    const protozero::data_view view = expect(Wire::length_delimited).get_view();
    return {view.data(), view.size()};
  }

  /// `T` is std::int64_t for any varint, float or double.
  template <class T>
  T scalar() {
    if constexpr (std::is_same_v<T, float>) {
      return expect(Wire::fixed32).get_float();
    } else if constexpr (std::is_same_v<T, double>) {
      return expect(Wire::fixed64).get_double();
    } else {
      return expect(Wire::varint).get_int64();
    }
  }

  /// For a repeated field, packed or not.
  template <class T>
  void append_to(std::vector<T>& values) {
    if (reader_.wire_type() != Wire::length_delimited) return values.push_back(scalar<T>());
    for (const T value : packed<T>()) values.push_back(value);
  }

 private:
  using Wire = protozero::pbf_wire_type;

  explicit Field(protozero::pbf_reader& reader) : reader_(reader), number_(reader.tag()) {}

  [[noreturn]] static void refuse_damage() {
    refuse("it is damaged, cut short, or not in the ONNX format");
  }

  protozero::pbf_reader& expect(Wire wire) {
    if (reader_.wire_type() != wire) refuse_damage();
    read_ = true;
    return reader_;
  }

  template <class T>
  auto packed() {
    if constexpr (std::is_same_v<T, float>) {
      return expect(Wire::length_delimited).get_packed_float();
    } else if constexpr (std::is_same_v<T, double>) {
      return expect(Wire::length_delimited).get_packed_double();
    } else {
      return expect(Wire::length_delimited).get_packed_int64();
    }
  }

  protozero::pbf_reader& reader_;
  std::uint32_t number_;  // in a debug build, the reader forgets it once the field is read
  bool read_ = false;
};

}  // namespace tercet::onnx
