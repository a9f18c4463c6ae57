// A program that knows only dlopen and the header.
//
//   client SCENARIO LIBRARY MODEL SHAPE INPUT OUTPUT
//
// Every scenario runs the model on two threads and writes its result, as tests/clients/support.py
// describes. Most do something that hosts do around that, and exit with 1 if it goes wrong.

#define _GNU_SOURCE

#include <dirent.h>
#include <dlfcn.h>
#include <ortolan/c_api.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MOST_AXES 8

typedef struct {
  const char* library;
  const char* model;
  int64_t shape[MOST_AXES];
  size_t rank;
  const char* input;
  const char* output;
} Job;

typedef struct {
  void* library;
  const OrtApi* api;
  OrtEnv* env;
  OrtSession* session;
  char* input_name;
  char* output_name;
  OrtValue* input;
} Engine;

static void Require(int condition, const char* problem) {
  if (condition) return;
  fprintf(stderr, "%s\n", problem);
  exit(1);
}

static void Check(const OrtApi* api, OrtStatus* status) {
  if (status) Require(0, api->GetErrorMessage(status));
}

static void* Elements(const OrtApi* api, OrtValue* tensor, size_t* count) {
  OrtTensorTypeAndShapeInfo* info = NULL;
  void* data = NULL;
  Check(api, api->GetTensorTypeAndShape(tensor, &info));
  Check(api, api->GetTensorShapeElementCount(info, count));
  api->ReleaseTensorTypeAndShapeInfo(info);
  Check(api, api->GetTensorMutableData(tensor, &data));
  return data;
}

static Engine Open(const Job* job, const char* path, int scope) {
  Engine engine = {.library = dlopen(path, RTLD_NOW | scope)};
  if (!engine.library) Require(0, dlerror());
  const OrtApiBase* (*get_base)(void) = dlsym(engine.library, "OrtGetApiBase");
  const OrtApi* api = engine.api = get_base()->GetApi(17);

  OrtSessionOptions* options = NULL;
  Check(api, api->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "client", &engine.env));
  Check(api, api->CreateSessionOptions(&options));
  Check(api, api->SetIntraOpNumThreads(options, 2));
  Check(api, api->CreateSession(engine.env, job->model, options, &engine.session));
  api->ReleaseSessionOptions(options);

  OrtAllocator* allocator = NULL;
  Check(api, api->GetAllocatorWithDefaultOptions(&allocator));
  Check(api, api->SessionGetInputName(engine.session, 0, allocator, &engine.input_name));
  Check(api, api->SessionGetOutputName(engine.session, 0, allocator, &engine.output_name));
  Check(api, api->CreateTensorAsOrtValue(allocator, job->shape, job->rank,
                                         ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &engine.input));

  size_t count = 0;
  void* data = Elements(api, engine.input, &count);
  FILE* file = fopen(job->input, "rb");
  Require(file && fread(data, sizeof(float), count, file) == count, "cannot read the input");
  fclose(file);
  return engine;
}

static void Close(const Engine* engine) {
  engine->api->ReleaseValue(engine->input);
  engine->api->ReleaseSession(engine->session);
  engine->api->ReleaseEnv(engine->env);
  Require(dlclose(engine->library) == 0, "dlclose failed");
}

static void Save(const Job* job, const Engine* engine, OrtValue* output) {
  size_t count = 0;
  const void* data = Elements(engine->api, output, &count);
  FILE* file = fopen(job->output, "wb");
  Require(file && fwrite(data, sizeof(float), count, file) == count, "cannot write the output");
  fclose(file);
  engine->api->ReleaseValue(output);
}

static OrtValue* Compute(const Engine* engine) {
  OrtValue* output = NULL;
  Check(engine->api, engine->api->Run(engine->session, NULL, (const char**)&engine->input_name,
                                      (const OrtValue**)&engine->input, 1,
                                      (const char**)&engine->output_name, 1, &output));
  return output;
}

static void Run(const Job* job, const Engine* engine) { Save(job, engine, Compute(engine)); }

static void Finish(void* done, OrtValue** outputs, size_t count, OrtStatus* status) {
  Require(!status && count == 1 && outputs[0], "the run in the background failed");
  sem_post(done);
}

static void RunInBackground(const Job* job, const Engine* engine) {
  sem_t done;
  OrtValue* output = NULL;
  sem_init(&done, 0, 0);
  Check(engine->api,
        engine->api->RunAsync(engine->session, NULL, (const char**)&engine->input_name,
                              (const OrtValue**)&engine->input, 1,
                              (const char**)&engine->output_name, 1, &output, Finish, &done));
  sem_wait(&done);
  Save(job, engine, output);
}

static int CountThreads(void) {
  int count = 0;
  DIR* folder = opendir("/proc/self/task");
  Require(folder != NULL, "cannot list the threads");
  while (readdir(folder)) ++count;
  closedir(folder);
  return count;
}

static void Reload(const Job* job) {
  const int threads = CountThreads();
  for (int round = 0; round < 3; ++round) {
    const Engine engine = Open(job, job->library, RTLD_LOCAL);
    Run(job, &engine);
    RunInBackground(job, &engine);
    Require(CountThreads() > threads, "the session has no threads");
    Close(&engine);

    // A thread that has been joined stays listed for a moment.
    for (int tries = 0; tries < 1000 && CountThreads() > threads; ++tries) usleep(10000);
    Require(CountThreads() == threads, "threads are left behind");
  }
}

static void ExitWithLiveSession(const Job* job) {
  const Engine engine = Open(job, job->library, RTLD_LOCAL);
  RunInBackground(job, &engine);
  Run(job, &engine);
  dlclose(engine.library);
}

// The child uses the parent's session, and then one of its own. The last result is the child's.
static void Fork(const Job* job) {
  const Engine engine = Open(job, job->library, RTLD_LOCAL);
  RunInBackground(job, &engine);
  Run(job, &engine);
  unlink(job->output);

  const pid_t child = fork();
  if (child == 0) {
    Run(job, &engine);
    if (!getenv("CLIENT_IS_EMULATED")) {  // QEMU cannot start threads in such a child.
      const Engine own = Open(job, job->library, RTLD_LOCAL);
      Run(job, &own);
      Close(&own);
      RunInBackground(job, &engine);
    }
    Close(&engine);
    exit(0);
  }

  int status = 0;
  Require(waitpid(child, &status, 0) == child && status == 0, "the child failed");
  engine.api->ReleaseValue(Compute(&engine));
  Close(&engine);
}

// $NEIGHBOUR is loaded first and with global scope, so its symbols would win any clash.
static void BesideALibrary(const Job* job) {
  if (!dlopen(getenv("NEIGHBOUR"), RTLD_NOW | RTLD_GLOBAL)) Require(0, dlerror());
  const Engine engine = Open(job, job->library, RTLD_GLOBAL);
  Run(job, &engine);
  Close(&engine);
}

static void BesideAnEngine(const Job* job) {
  const Engine other = Open(job, getenv("NEIGHBOUR"), RTLD_GLOBAL);
  const Engine engine = Open(job, job->library, RTLD_GLOBAL);
  Require(engine.api != other.api, "the two libraries are one");
  Run(job, &other);
  Run(job, &engine);
  Close(&other);
  Run(job, &engine);
  Close(&engine);
}

static double Seconds(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static double SecondsOfOtherThreads(void) {
  return Seconds(CLOCK_PROCESS_CPUTIME_ID) - Seconds(CLOCK_THREAD_CPUTIME_ID);
}

// This counts CPU time, which a busy machine does not stretch. The kernel books a running thread's
// time only at a tick, so rounds can be charged for part of the run, and the least one counts.
static void Idle(const Job* job) {
  const Engine engine = Open(job, job->library, RTLD_LOCAL);
  double least = 1;
  for (int round = 0; round < 50 && least > 0.002; ++round) {
    OrtValue* output = Compute(&engine);
    const double start = SecondsOfOtherThreads();
    usleep(50000);
    const double spent = SecondsOfOtherThreads() - start;
    if (round > 0 && spent < least) least = spent;
    Save(job, &engine, output);
  }
  Require(least <= 0.002, "idle workers use more than 2 ms of CPU time");
  Close(&engine);
}

static void Plain(const Job* job) {
  const Engine engine = Open(job, job->library, RTLD_LOCAL);
  Run(job, &engine);
  Close(&engine);
}

int main(int count, char** arguments) {
  static const struct {
    const char* name;
    void (*play)(const Job*);
  } kScenarios[] = {{"plain", Plain},
                    {"reload", Reload},
                    {"exit", ExitWithLiveSession},
                    {"fork", Fork},
                    {"idle", Idle},
                    {"beside-library", BesideALibrary},
                    {"beside-engine", BesideAnEngine}};

  Require(count == 7, "usage: client SCENARIO LIBRARY MODEL SHAPE INPUT OUTPUT");
  Job job = {.library = arguments[2],
             .model = arguments[3],
             .input = arguments[5],
             .output = arguments[6]};
  for (char* size = strtok(arguments[4], ","); size && job.rank < MOST_AXES;
       size = strtok(NULL, ",")) {
    job.shape[job.rank++] = strtoll(size, NULL, 10);
  }

  for (size_t index = 0; index < sizeof kScenarios / sizeof *kScenarios; ++index) {
    if (strcmp(arguments[1], kScenarios[index].name) != 0) continue;
    kScenarios[index].play(&job);
    return 0;
  }
  Require(0, "there is no such scenario");
}
