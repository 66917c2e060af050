/* Stands in for libamdhip64.so, and runs each launch with `wavelift run` in the current directory.
 *
 * With REAL_HEADERS it takes its types from HIP's own header, which also checks every signature below.
 *
 *   STAND_IN_WAVELIFT  the command
 *   STAND_IN_TARGET    the GPU's target id; unset if there is no GPU
 *   STAND_IN_FAULT     "flip" to get one bit of each copy from the GPU wrong, or "crash" to fail each kernel
 */
#define _GNU_SOURCE
#include <assert.h>
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef REAL_HEADERS
#include <hip/hip_runtime_api.h>
#else
typedef enum { hipSuccess = 0, hipErrorNoDevice = 100, hipErrorLaunchFailure = 719 } hipError_t;
typedef enum { hipMemcpyHostToDevice = 1, hipMemcpyDeviceToHost = 2 } hipMemcpyKind;
typedef struct { char name[256], before[904], gcnArchName[256], after[56]; } hipDeviceProp_tR0600;
typedef void *hipModule_t, *hipFunction_t, *hipStream_t;
#endif

/* An address on the device has this tag, then the number of its allocation, then its offset. The host cannot use it. */
#define TAG 0x7abcull
enum { MOST_ALLOCATIONS = 256 };
static struct { char *bytes; size_t size; } allocations[MOST_ALLOCATIONS];
static size_t allocation_count;

static const char *image;
static size_t image_size;
static char kernel[256];
static hipError_t pending;

static int has_fault(const char *fault) {
  return getenv("STAND_IN_FAULT") && strcmp(getenv("STAND_IN_FAULT"), fault) == 0;
}

static char *on_host(const void *address, size_t size) {
  uint64_t bits = (uintptr_t)address, number = bits >> 32 & 0xffff, offset = (uint32_t)bits;
  assert(bits >> 48 == TAG && allocations[number].bytes && offset + size <= allocations[number].size);
  return allocations[number].bytes + offset;
}

static void transfer(const char *pattern, size_t number, const char *mode, void *bytes, size_t size) {
  char name[64];
  snprintf(name, sizeof name, pattern, number);
  FILE *file = fopen(name, mode);
  assert(file && (*mode == 'w' ? fwrite(bytes, 1, size, file) : fread(bytes, 1, size, file)) == size);
  fclose(file);
}

__attribute__((destructor)) static void check_for_leaks(void) {
  for (size_t number = 0; number < allocation_count; number++) assert(!allocations[number].bytes);
  assert(!image);
}

const char *hipGetErrorString(hipError_t error) { return error == hipErrorNoDevice ? "no device" : "the kernel crashed"; }

hipError_t hipGetDeviceCount(int *count) {
  *count = getenv("STAND_IN_TARGET") != NULL;
  return *count ? hipSuccess : hipErrorNoDevice;
}

hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_tR0600 *properties, int device) {
  assert(device == 0);
  memset(properties, 'x', sizeof *properties);
  strcpy(properties->name, "Stand-in");
  strcpy(properties->gcnArchName, getenv("STAND_IN_TARGET"));
  return hipSuccess;
}

hipError_t hipMalloc(void **address, size_t size) {
  assert(size > 0 && allocation_count < MOST_ALLOCATIONS);
  allocations[allocation_count].bytes = memset(malloc(size), 0xa5, size);
  allocations[allocation_count].size = size;
  *address = (void *)(TAG << 48 | allocation_count++ << 32);
  return hipSuccess;
}

hipError_t hipFree(void *address) {
  free(on_host(address, 0));
  allocations[(uintptr_t)address >> 32 & 0xffff].bytes = NULL;
  return hipSuccess;
}

hipError_t hipMemset(void *address, int value, size_t size) {
  memset(on_host(address, size), value, size);
  return hipSuccess;
}

hipError_t hipMemcpy(void *to, const void *from, size_t size, hipMemcpyKind kind) {
  if (kind == hipMemcpyHostToDevice) {
    memcpy(on_host(to, size), from, size);
  } else {
    assert(kind == hipMemcpyDeviceToHost);
    memcpy(to, on_host(from, size), size);
    if (has_fault("flip")) ((char *)to)[size - 2] ^= 0x10;
  }
  return hipSuccess;
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *code) {
  const Elf64_Ehdr *header = code;
  assert(!image);
  image = code;
  image_size = header->e_shoff + header->e_shnum * header->e_shentsize;
  *module = (hipModule_t)&image;
  return hipSuccess;
}

hipError_t hipModuleUnload(hipModule_t module) {
  assert(module == (hipModule_t)&image && image);
  image = NULL;
  return hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
  assert(module == (hipModule_t)&image);
  snprintf(kernel, sizeof kernel, "%s", name);
  *function = (hipFunction_t)kernel;
  return hipSuccess;
}

/* Where the value of the metadata's next such key is, or null. The module has one kernel. */
static const uint8_t *value_of(const void *from, const char *key) {
  const uint8_t *found = memmem(from, image + image_size - (const char *)from, key, strlen(key));
  return found ? found + strlen(key) : NULL;
}

/* As HIP does, this takes each argument's size from the metadata, which is MessagePack. */
static void write_arguments(FILE *launch, void **arguments) {
  const uint8_t *at = (const uint8_t *)image;
  for (int index = 0; (at = value_of(at, "\xa5.size")); index++) {
    size_t size = *at == 0xcd ? at[1] << 8 | at[2] : *at == 0xcc ? at[1] : *at;
    if (memcmp(value_of(at, "\xab.value_kind") + 1, "hidden", 6) == 0) break;
    uint64_t bits = 0;
    if (size == sizeof bits) memcpy(&bits, arguments[index], size);
    fputs(index ? ", " : "", launch);
    if (bits >> 48 == TAG) {
      fprintf(launch, "{\"buffer\": \"%u\", \"offset\": %u}", (uint16_t)(bits >> 32), (uint32_t)bits);
    } else {
      fputs("{\"hex\": \"", launch);
      for (size_t byte = 0; byte < size; byte++) fprintf(launch, "%02x", ((uint8_t *)arguments[index])[byte]);
      fputs("\"}", launch);
    }
  }
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned x, unsigned y, unsigned z, unsigned width,
                                 unsigned height, unsigned depth, unsigned lds, hipStream_t stream, void **arguments,
                                 void **extra) {
  assert(function == (hipFunction_t)kernel && !stream && !extra);
  transfer("device.hsaco", 0, "w", (void *)image, image_size);
  FILE *launch = fopen("device.json", "w");
  fprintf(launch, "{\"kernel\": \"%s\", \"groups\": [%u, %u, %u], \"group_size\": [%u, %u, %u], ", kernel, x, y, z, width,
          height, depth);
  fprintf(launch, "\"dynamic_lds\": %u, \"buffers\": {\"none\": {\"size\": 0}", lds);
  for (size_t number = 0; number < allocation_count; number++) {
    if (!allocations[number].bytes) continue;
    transfer("%zu.bin", number, "w", allocations[number].bytes, allocations[number].size);
    fprintf(launch, ", \"%zu\": {\"size\": %zu, \"file\": \"%zu.bin\"}", number, allocations[number].size, number);
  }
  fputs("}, \"args\": [", launch);
  write_arguments(launch, arguments);
  fputs("]}", launch);
  fclose(launch);
  int failed = has_fault("crash") || system("\"$STAND_IN_WAVELIFT\" run device.hsaco device.json --out .") != 0;
  pending = failed ? hipErrorLaunchFailure : hipSuccess;
  return hipSuccess;
}

/* A launch is asynchronous: neither its results nor its failure show before this. */
hipError_t hipDeviceSynchronize(void) {
  for (size_t number = 0; number < allocation_count; number++) {
    if (allocations[number].bytes) transfer("%zu.bin", number, "r", allocations[number].bytes, allocations[number].size);
  }
  return pending;
}
