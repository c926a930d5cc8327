// A blob store in the host's memory, for an experiment that must leave no file.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "job/blob_store.hpp"

namespace lehmer {

class BlobMemory final : public BlobStore {
 public:
  void put(const std::string& name, const mpz_class& number) override { put_document(name, number.get_str(kBase)); }
  [[nodiscard]] std::optional<mpz_class> get(const std::string& name) const override {
    const std::optional<std::string> text = get_document(name);
    return text ? std::optional(mpz_class(*text, kBase)) : std::nullopt;
  }

  void put_document(const std::string& name, std::string_view bytes) override {
    const std::scoped_lock lock(mutex_);
    blobs_[name] = bytes;
  }
  [[nodiscard]] std::optional<std::string> get_document(const std::string& name) const override {
    const std::scoped_lock lock(mutex_);
    return blobs_.contains(name) ? std::optional(blobs_.at(name)) : std::nullopt;
  }

  [[nodiscard]] std::set<std::string> names() const override {
    const std::scoped_lock lock(mutex_);
    std::set<std::string> names;
    for (const auto& blob : blobs_) names.insert(blob.first);
    return names;
  }
  bool remove(const std::string& name) override {
    const std::scoped_lock lock(mutex_);
    return blobs_.erase(name) > 0;
  }

  [[nodiscard]] std::uint64_t room() const override { return 1 << 30; }
  void reserve(std::uint64_t /*bytes*/) override {}

 private:
  static constexpr int kBase = 32;

  mutable std::mutex mutex_;
  std::map<std::string, std::string> blobs_;
};

}  // namespace lehmer
