#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "base/buffer.h"
#include "ring/ring_tensor.h"
#include "tercet/plan.h"

// The bytes of the workers' messages and files. A struct takes part by listing its members in
// `fields`, and a record is those in order.
//
// A number has 8 bytes, little-endian. A text, list or map starts with its length, an optional
// value with 0 or 1, and a choice with its index. A type is its name, a multiple of the batch size
// is negative, a plan is its JSON, and a share is its ring's width, its shape and its optional
// packed elements.

namespace tercet::committee {

template <class T>
concept Record = requires(T& record) {
  T::fields(record);
};

class Writer {
 public:
  void put(std::int64_t number);
  void put(std::string_view text);
  void put(const Buffer& bytes);
  void put(DType dtype);
  void put(const Dims& dims);
  void put(const Array& array);
  void put(const Plan& plan) { put(plan.to_json()); }
  /// Of a ring that is a power of two.
  void put(const ring::RingTensor& tensor);

  void put(const Record auto& record) {
    std::apply([&](const auto&... field) { (put(field), ...); }, record.fields(record));
  }
  template <class T>
  void put(const std::vector<T>& list) {
    put_all(list);
  }
  template <class T>
  void put(const std::set<T>& list) {
    put_all(list);
  }
  template <class T>
  void put(const std::map<std::string, T>& entries) {
    put(std::ssize(entries));
    for (const auto& [key, value] : entries) {
      put(key);
      put(value);
    }
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value ? 1 : 0);
    if (value) put(*value);
  }
  template <class... T>
  void put(const std::variant<T...>& choice) {
    put(static_cast<std::int64_t>(choice.index()));
    std::visit([&](const auto& chosen) { put(chosen); }, choice);
  }

  std::string take() { return std::move(bytes_); }

 private:
  void put_all(const auto& list) {
    put(std::ssize(list));
    for (const auto& item : list) put(item);
  }

  std::string bytes_;
};

/// Refuses what is malformed. Nothing is allocated for a length before its bytes are seen.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  void get(std::int64_t& number);
  void get(bool& flag) { flag = below(2) == 1; }
  void get(std::uint32_t& number) { number = below(std::int64_t{1} << 32); }
  void get(std::string& text) { text = bytes(); }
  void get(Buffer& buffer);
  void get(DType& dtype);
  void get(Dims& dims);
  void get(Array& array);
  void get(std::optional<Plan>& plan);
  void get(ring::RingTensor& tensor);

  void get(Record auto& record) {
    std::apply([&](auto&... field) { (get(field), ...); }, record.fields(record));
  }
  template <class T>
  void get(std::vector<T>& list) {
    for (std::int64_t left = count(); left > 0; --left) get(list.emplace_back());
  }
  template <class T>
  void get(std::set<T>& set) {
    std::vector<T> list;
    get(list);
    set.insert(list.begin(), list.end());
  }
  template <class T>
  void get(std::map<std::string, T>& entries) {
    for (std::int64_t left = count(); left > 0; --left) get(entries[std::string(bytes())]);
  }
  template <class T>
  void get(std::optional<T>& value) {
    if (below(2) == 1) get(value.emplace());
  }
  template <class... T>
  void get(std::variant<T...>& choice) {
    std::int64_t index = below(sizeof...(T));
    ((index-- == 0 ? get(choice.template emplace<T>()) : void()), ...);
  }

  /// Refuses bytes that are left over.
  void finish() const;

 private:
  std::int64_t below(std::int64_t bound);
  std::int64_t count();
  std::string_view bytes();

  std::string_view rest_;
};

std::string encode(const auto& value) {
  Writer writer;
  writer.put(value);
  return writer.take();
}

template <class T>
T decode(std::string_view bytes) {
  T value;
  Reader reader(bytes);
  reader.get(value);
  reader.finish();
  return value;
}

inline std::string_view text_of(const Buffer& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline Buffer buffer_of(std::string_view text) {
  return Buffer::copy_of(std::as_bytes(std::span(text)));
}

}  // namespace tercet::committee
