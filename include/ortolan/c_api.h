/* Ortolan's C API, which is the ABI of ONNX Runtime. Valid as C99 and as C++.
 *
 * The library exports one table of functions:
 *
 *   const OrtApi* api = OrtGetApiBase()->GetApi(ORT_API_VERSION);
 *
 * Rules that hold throughout:
 *   - A function that returns OrtStatus* returns null on success. Otherwise the caller reads the
 *     status with GetErrorCode and GetErrorMessage, and releases it with ReleaseStatus.
 *   - An object that arrives through a `T**` belongs to the caller, who releases it with the
 *     matching Release function. One that arrives through a `const T**` is borrowed.
 *   - Strings and paths are UTF-8.
 *   - Functions for other hardware or for training return ORT_NOT_IMPLEMENTED. No slot is null.
 */

#ifndef ORTOLAN_C_API_H_
#define ORTOLAN_C_API_H_

/* ONNX Runtime's own header declares the same names. If it came first, it serves as well. */
#ifndef ORT_API_VERSION

#include "ortolan/c_api/compile_api.h"
#include "ortolan/c_api/custom_op.h"
#include "ortolan/c_api/enums.h"
#include "ortolan/c_api/ort_api.h"
#include "ortolan/c_api/types.h"

/** The newest version of the table. Each version only appends slots to the one before. */
#define ORT_API_VERSION 31

#ifdef __cplusplus
extern "C" {
#endif

/** The part of the ABI that never changes. */
struct OrtApiBase {
  /** Returns null if the library is older than `version`. */
  const OrtApi* (*GetApi)(uint32_t version);

  /** The release of ONNX Runtime that this library is compatible with, such as "1.31.1". */
  const char* (*GetVersionString)(void);
};

/** The entry point, and the one symbol to look up after dlopen. */
__attribute__((visibility("default"))) const OrtApiBase* OrtGetApiBase(void);

/** Selects the CPU provider, which every session has in any case. `use_arena` is a hint. */
__attribute__((visibility("default"))) OrtStatus* OrtSessionOptionsAppendExecutionProvider_CPU(
    OrtSessionOptions* options, int use_arena);

#ifdef __cplusplus
}
#endif

#endif /* ORT_API_VERSION */
#endif /* ORTOLAN_C_API_H_ */
