// A folder in which one job is run again and again, each time as by a new process.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "storage/temp_folder.hpp"
#include "work/job_run.hpp"
#include "work/recorder.hpp"

namespace lehmer::test {

struct JobBench : Recorder {
  using Texts = std::vector<std::string>;

  explicit JobBench(const std::string& name) {
    home.folder = folder.path();
    home.name = name;
    home.result_line = [this](const Result& found, const EngineInfo& /*engine*/) {
      result = found;
      fields = {found.fields.begin(), found.fields.end()};
      return found.summary;
    };
    home.deliver = [](const Texts& /*lines*/) { return true; };
  }

  Stage complete(Job& job) {
    stop = false;
    return JobRun(job, home, context()).complete();
  }

  template <class Type = std::string>
  [[nodiscard]] Type field(const std::string& name) const {
    return std::get<Type>(fields.at(name));
  }
  [[nodiscard]] std::uint64_t number(const char* name) const { return field<std::uint64_t>(name); }
  [[nodiscard]] Texts factors() const { return fields.contains("factors") ? field<Texts>("factors") : Texts(); }

  TempFolder folder;
  JobHome home;
  Result result;
  std::map<std::string, Result::Value> fields;
};

}  // namespace lehmer::test
