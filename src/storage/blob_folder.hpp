// A job's blob store as a folder beside its checkpoints, with a file for each blob. docs/files.md has the layout.
#pragma once

#include <filesystem>
#include <string>
#include <utility>

#include "job/blob_store.hpp"

namespace lehmer {

class BlobFolder final : public BlobStore {
 public:
  /// From the job's folder. `job` is its job_name().
  [[nodiscard]] static std::filesystem::path name_for(const std::string& job);

  /// The folder is made when it is first needed.
  BlobFolder(std::filesystem::path home, const std::string& job)
      : home_(std::move(home)), path_(home_ / name_for(job)) {}

  void put(const std::string& name, const mpz_class& number) override;
  [[nodiscard]] std::optional<mpz_class> get(const std::string& name) const override;
  void put_document(const std::string& name, std::string_view bytes) override;
  [[nodiscard]] std::optional<std::string> get_document(const std::string& name) const override;
  [[nodiscard]] std::set<std::string> names() const override;
  bool remove(const std::string& name) override;
  [[nodiscard]] std::uint64_t room() const override;
  void reserve(std::uint64_t bytes) override;

 private:
  std::filesystem::path home_;
  std::filesystem::path path_;
};

}  // namespace lehmer
