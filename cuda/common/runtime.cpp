// runtime.hpp and the list of cards, on the CUDA runtime.
#include "common/runtime.hpp"

#include <cuda.h>
#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "gpu.hpp"

namespace lehmer::gpu {
namespace {

void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());
  if (status == cudaErrorNoKernelImageForDevice) {
    throw DeviceError("this build has no code for this GPU: build it again on this machine");
  }
  throw DeviceError(fmt::format("the GPU failed to {}: {}", action, cudaGetErrorString(status)));
}

template <class Native, cudaError_t (*Destroy)(Native)>
Handle own(Native native) {
  return {native, [](void* handle) { static_cast<void>(Destroy(static_cast<Native>(handle))); }};
}

cudaStream_t stream_of(const Handle& handle) { return static_cast<cudaStream_t>(handle.get()); }
cudaEvent_t event_of(const Handle& handle) { return static_cast<cudaEvent_t>(handle.get()); }

std::string version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

int attribute(cudaDeviceAttr which, int index) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, index), "describe itself");
  return value;
}

Card describe(int index, int driver) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, index), "describe itself");
  const auto uuid = std::bit_cast<std::array<std::uint8_t, 16>>(properties.uuid);
  const auto hex = [&](std::size_t from, std::size_t count) {
    return fmt::format("{:02x}", fmt::join(std::span(uuid).subspan(from, count), ""));
  };
  return {.index = index,
          .name = properties.name,
          .uuid = fmt::format("GPU-{}-{}-{}-{}-{}", hex(0, 4), hex(4, 2), hex(6, 2), hex(8, 2), hex(10, 6)),
          .pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", properties.pciDomainID, properties.pciBusID,
                                     properties.pciDeviceID),
          .driver = version_text(driver),
          .compute_capability = 10 * properties.major + properties.minor,
          .multiprocessors = properties.multiProcessorCount,
          .clock_mhz = attribute(cudaDevAttrClockRate, index) / 1000,
          .memory_clock_mhz = attribute(cudaDevAttrMemoryClockRate, index) / 1000,
          .memory_bytes = properties.totalGlobalMem,

          .shared_bytes_per_block = properties.sharedMemPerBlockOptin,
          .drives_display = attribute(cudaDevAttrKernelExecTimeout, index) != 0};
}

constexpr std::size_t kLeftForDisplay = std::size_t{1} << 30;

bool drives_display() {
  int card = 0;
  check(cudaGetDevice(&card), "describe itself");
  return attribute(cudaDevAttrKernelExecTimeout, card) != 0;
}

/// A kernel may start beside the one before it only if it was compiled with the instruction that then waits.
bool waits_for_earlier_kernels(const KernelEntry& kernel) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel.function), "load a kernel");
  return attributes.ptxVersion >= 90;
}

}  // namespace

std::vector<Card> cards() {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
    throw DeviceError(fmt::format("no NVIDIA driver is installed, and this build needs one for CUDA {}.0 or later",
                                  CUDART_VERSION / 1000));
  }
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    throw DeviceError(fmt::format("the NVIDIA driver offers CUDA {}, and this build needs {}.0 or later",
                                  version_text(driver), CUDART_VERSION / 1000));
  }
  if (status != cudaSuccess) throw DeviceError(cudaGetErrorString(status));
  std::vector<Card> found;
  for (int index = 0; index < count; ++index) {
    try {
      found.push_back(describe(index, driver));
    } catch (const DeviceError&) {
      if (found.empty() && index + 1 == count) throw;  // Else one card's failure is not the others'.
    }
  }
  return found;
}

void use_card(int index) { check(cudaSetDevice(index), "start"); }

std::size_t free_bytes_on_card() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "measure its memory");
  return drives_display() ? free - std::min(free, kLeftForDisplay) : free;
}

Handle allocate_on_card(std::size_t bytes) {
  const bool display = drives_display();
  void* memory = nullptr;
  const cudaError_t status =
      display && free_bytes_on_card() < bytes ? cudaErrorMemoryAllocation : cudaMalloc(&memory, bytes);
  if (status == cudaErrorMemoryAllocation) {
    static_cast<void>(cudaGetLastError());
    throw OutOfMemory(fmt::format("too little GPU memory: {} MiB more are needed, and {} MiB are free{}",
                                  blocks_for(bytes, 1 << 20), free_bytes_on_card() >> 20,
                                  display ? " beside 1024 that are left for the display" : ""));
  }
  check(status, "allocate memory");
  return own<void*, cudaFree>(memory);
}

Handle allocate_pinned(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, bytes), "pin host memory");
  return own<void*, cudaFreeHost>(memory);
}

int admit(const KernelEntry& kernel) {
  check(cudaFuncSetAttribute(kernel.function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(kernel.shared_bytes)),
        "load a kernel");
  int blocks = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel.function, kernel.threads, kernel.shared_bytes),
        "load a kernel");
  return blocks;
}

simt::BoxMap map_boxes(void* base, std::array<std::uint64_t, 3> sizes, std::array<std::uint64_t, 2> strides,
                       std::array<std::uint32_t, 3> box) {
  static const auto encode = [] {
    void* function = nullptr;
    check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000, cudaEnableDefault),
          "offer its copy engine");
    return reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(function);
  }();
  const std::array<std::uint32_t, 3> dense{1, 1, 1};
  CUtensorMap map{};
  if (encode == nullptr ||
      encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT64, 3, base, sizes.data(), strides.data(), box.data(), dense.data(),
             CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) != CUDA_SUCCESS) {
    throw DeviceError("the GPU failed to describe a residue to its copy engine");
  }
  return std::bit_cast<simt::BoxMap>(map);
}

Event::Event()
    : handle_([] {
        cudaEvent_t event = nullptr;
        check(cudaEventCreateWithFlags(&event, cudaEventBlockingSync | cudaEventDisableTiming), "create an event");
        return own<cudaEvent_t, cudaEventDestroy>(event);
      }()) {}

void Event::wait() const { check(cudaEventSynchronize(event_of(handle_)), "finish its work"); }

Queue::Queue()
    : handle_([] {
        cudaStream_t stream = nullptr;
        check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
        return own<cudaStream_t, cudaStreamDestroy>(stream);
      }()),
      launches_per_milestone_(drives_display() ? 1 : 128) {}

// The driver spins when its own queue, of about a thousand launches, is full; so sleep before it is. But not often,
// since waking costs as much as twenty launches.
void Queue::count_launches(int launches) {
  if (recording_) return;
  launches_since_milestone_ += launches;
  if (launches_since_milestone_ < launches_per_milestone_) return;
  launches_since_milestone_ = 0;
  Event& oldest = milestones_[milestones_made_++ % milestones_.size()];
  oldest.wait();
  mark(oldest);
}

void Queue::launch_entry(const KernelEntry& kernel, std::size_t blocks, const void* params, std::size_t /*bytes*/) {
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{.gridDim = dim3(static_cast<unsigned>(blocks)),
                                  .blockDim = dim3(static_cast<unsigned>(kernel.threads)),
                                  .dynamicSmemBytes = kernel.shared_bytes,
                                  .stream = stream_of(handle_),
                                  .attrs = &overlap,
                                  .numAttrs = waits_for_earlier_kernels(kernel) ? 1U : 0U};
  void* argument = const_cast<void*>(params);  // NOLINT(cppcoreguidelines-pro-type-const-cast): CUDA only reads it.
  check(cudaLaunchKernelExC(&config, kernel.function, &argument), "launch a kernel");
  count_launches(1);
}

void Queue::copy(void* to, const void* from, std::size_t bytes) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_of(handle_)), "copy memory");
  count_launches(1);
}

void Queue::clear(void* memory, std::size_t bytes) {
  check(cudaMemsetAsync(memory, 0, bytes, stream_of(handle_)), "clear memory");
  count_launches(1);
}

Recording Queue::record(const std::function<void()>& work) {
  check(cudaStreamBeginCapture(stream_of(handle_), cudaStreamCaptureModeRelaxed), "record a graph");
  cudaGraph_t graph = nullptr;
  recording_ = true;
  try {
    work();
  } catch (...) {
    recording_ = false;
    if (cudaStreamEndCapture(stream_of(handle_), &graph) == cudaSuccess) static_cast<void>(cudaGraphDestroy(graph));
    throw;
  }
  recording_ = false;
  check(cudaStreamEndCapture(stream_of(handle_), &graph), "record a graph");
  const Handle recorded = own<cudaGraph_t, cudaGraphDestroy>(graph);
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, graph, 0), "prepare a graph");
  return {own<cudaGraphExec_t, cudaGraphExecDestroy>(executable)};
}

void Queue::replay(const Recording& recording) {
  check(cudaGraphLaunch(static_cast<cudaGraphExec_t>(recording.handle.get()), stream_of(handle_)), "launch a graph");
  count_launches(1);
}

void Queue::mark(Event& event) {
  check(cudaEventRecord(event_of(event.handle_), stream_of(handle_)), "mark its queue");
}

void Queue::follow(const Event& event) {
  check(cudaStreamWaitEvent(stream_of(handle_), event_of(event.handle_)), "join two queues");
}

}  // namespace lehmer::gpu
