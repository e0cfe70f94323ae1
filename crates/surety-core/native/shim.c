/* Calls the Lean core. This is C because lean.h is mostly inline functions. */

#include <lean/lean.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

void lean_initialize_runtime_module(void);
void lean_initialize_thread(void);
void lean_finalize_thread(void);
void surety_heap_enter(void);
void surety_heap_leave(void);
lean_object *runtime_initialize_surety_Surety_Export_All(uint8_t builtin);
lean_object *runtime_initialize_surety_Surety_Export_Sat(uint8_t builtin);

/* Each takes a ByteArray and returns one. The order is that of `Service` in src/runtime.rs. */
typedef lean_object *service(lean_object *request);
service surety_export_compile, surety_export_decide, surety_export_decode, surety_export_check,
    surety_export_run, surety_export_cache_allows, surety_export_jit, surety_export_link,
    surety_export_diag_audit, surety_export_diag_decode, surety_export_diag_run;
service surety_export_sat_clauses, surety_export_sat_refutes, surety_export_sat_confirm;
service surety_export_diff, surety_export_diff_on_calls, surety_export_settle;
service surety_export_elaborate, surety_export_narrow, surety_export_runs;
static service *const services[] = {
    surety_export_elaborate,   surety_export_narrow,   surety_export_runs,
    surety_export_compile,     surety_export_decide,   surety_export_decode,
    surety_export_check,       surety_export_run,      surety_export_cache_allows,
    surety_export_jit,         surety_export_link,     surety_export_diag_audit,
    surety_export_diag_decode, surety_export_diag_run,
    surety_export_sat_clauses, surety_export_sat_refutes, surety_export_sat_confirm,
    surety_export_diff, surety_export_diff_on_calls, surety_export_settle,
};

/* Starts the runtime. Call it once. */
bool surety_shim_start(void) {
    lean_initialize_runtime_module();
    lean_object *result = runtime_initialize_surety_Surety_Export_All(true);
    bool started = lean_io_result_is_ok(result);
    lean_dec_ref(result);
    lean_io_mark_end_initialization();
    return started;
}

static void start_sat(void) {
    lean_object *result = runtime_initialize_surety_Surety_Export_Sat(true);
    if (!lean_io_result_is_ok(result)) {
        abort();
    }
    lean_dec_ref(result);
}

/* The bit-blaster takes as long to start as all the rest, and few processes need it. */
static void start_if_sat(service *wanted) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (wanted == surety_export_sat_clauses || wanted == surety_export_sat_refutes ||
        wanted == surety_export_sat_confirm || wanted == surety_export_settle) {
        pthread_once(&once, start_sat);
    }
}

/* Sends a request to a service and lends the reply to `receive`. No Lean object outlives the
 * call, so threads share only the runtime's constants, which are never written. */
void surety_shim_call(uint32_t index, const uint8_t *bytes, size_t length,
                      void (*receive)(void *context, const uint8_t *bytes, size_t length),
                      void *context) {
    lean_initialize_thread();
    start_if_sat(services[index]);
    surety_heap_enter();
    lean_object *request = lean_alloc_sarray(1, length, length);
    memcpy(lean_sarray_cptr(request), bytes, length);
    lean_object *reply = services[index](request);
    receive(context, lean_sarray_cptr(reply), lean_sarray_size(reply));
    lean_dec_ref(reply);
    surety_heap_leave();
    lean_finalize_thread();
}

/* The core is pure, so its runtime has no business with the host process. build.rs redirects the
 * runtime's own references, and no others, to the functions below. */

/* Would start an event loop on a thread of its own. */
void __wrap_initialize_libuv(void) {}

/* lean::initialize_stack_overflow, which would catch SIGSEGV and SIGBUS. */
void __wrap__ZN4lean25initialize_stack_overflowEv(void) {}

/* Would ignore SIGPIPE, and that survives exec. */
void (*__wrap_signal(int number, void (*handler)(int)))(int) {
    (void)number;
    (void)handler;
    return SIG_DFL;
}

/* Would read /dev/urandom, which a sandbox may lack, to seed a generator that goes unused. */
lean_object *__wrap_lean_io_get_random_bytes(size_t length) {
    lean_object *zeros = lean_alloc_sarray(1, length, length);
    memset(lean_sarray_cptr(zeros), 0, length);
    return lean_io_result_mk_ok(zeros);
}

/* The one use of libuv that is left. Its codes are negated error numbers. */
const char *__wrap_uv_strerror(int code) {
    return strerror(-code);
}
