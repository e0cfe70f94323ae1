/* Freeing objects, and applying closures. */

#include "runtime.h"

/* Whether that was the last reference. */
static inline bool release(lean_object *object) {
    if (lean_is_scalar(object)) {
        return false;
    }
    if (object->m_rc > 1) {
        object->m_rc--;
        return false;
    }
    return object->m_rc;
}

/* It loops on the last field that dies, so a list needs no stack. */
__attribute__((noinline)) static void free_any(lean_object *object, struct call *call) {
    do {
        lean_object *dead = NULL;
        for (struct fields fields = fields_of(object); fields.start < fields.end; fields.start++) {
            lean_object *field = *fields.start;
            if (!release(field)) {
                continue;
            }
            if (lean_is_ctor(field) && !lean_ctor_num_objs(field)) {
                give_back(call, field);
                continue;
            }
            if (dead) {
                check_stack();
                lean_dec_ref_cold(dead);
            }
            dead = field;
        }
        give_back(call, object);
        object = dead;
    } while (object);
}

/* Most that die have at most one field, and this frees them without a frame. */
void lean_dec_ref_cold(lean_object *object) {
    struct call *call = surety_running;
    while (lean_is_ctor(object) && lean_ctor_num_objs(object) <= 1 &&
           object->m_cs_sz <= LARGEST_SMALL_OBJECT) {
        lean_object *field = lean_ctor_num_objs(object) ? lean_ctor_get(object, 0) : lean_box(0);
        give_back(call, object);
        if (!release(field)) {
            return;
        }
        object = field;
    }
    free_any(object, call);
}

/* A panic means its default value, to the theorems as well. Nothing builds or prints its text. */
lean_object *lean_panic_fn_borrowed(lean_object *fallback, lean_object *message) {
    lean_dec(message);
    lean_inc(fallback);
    return fallback;
}

#define LIST_1(item) item(0)
#define LIST_2(item) LIST_1(item), item(1)
#define LIST_3(item) LIST_2(item), item(2)
#define LIST_4(item) LIST_3(item), item(3)
#define LIST_5(item) LIST_4(item), item(4)
#define LIST_6(item) LIST_5(item), item(5)
#define LIST_7(item) LIST_6(item), item(6)
#define LIST_8(item) LIST_7(item), item(7)
#define LIST_9(item) LIST_8(item), item(8)
#define LIST_10(item) LIST_9(item), item(9)
#define LIST_11(item) LIST_10(item), item(10)
#define LIST_12(item) LIST_11(item), item(11)
#define LIST_13(item) LIST_12(item), item(12)
#define LIST_14(item) LIST_13(item), item(13)
#define LIST_15(item) LIST_14(item), item(14)
#define LIST_16(item) LIST_15(item), item(15)

#define TYPE(index) lean_object *
#define GIVEN(index) arguments[index]
#define CASE(arity) \
    case arity:     \
        return ((lean_object * (*)(LIST_##arity(TYPE))) function)(LIST_##arity(GIVEN));

static inline lean_object *invoke(void *function, unsigned arity, lean_object **arguments) {
    switch (arity) {
        CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8)
        CASE(9) CASE(10) CASE(11) CASE(12) CASE(13) CASE(14) CASE(15) CASE(16)
    default:
        return ((lean_object * (*)(lean_object **)) function)(arguments);
    }
}

/* Moves a closure's arguments out, and gives up one reference to it. */
static inline void unpack(lean_object *closure, lean_object **arguments) {
    bool is_last = release(closure);
    for (unsigned i = 0; i < lean_closure_num_fixed(closure); i++) {
        arguments[i] = lean_closure_get(closure, i);
        if (!is_last) {
            lean_inc(arguments[i]);
        }
    }
    if (is_last) {
        mi_free(closure);
    }
}

lean_object *lean_apply_n(lean_object *closure, unsigned count, lean_object **given) {
    check_stack();
    /* An erased proof can be applied too. */
    if (lean_is_scalar(closure)) {
        for (unsigned i = 0; i < count; i++) {
            lean_dec(given[i]);
        }
        return closure;
    }
    void *function = lean_closure_fun(closure);
    unsigned arity = lean_closure_arity(closure), fixed = lean_closure_num_fixed(closure);
    unsigned taken = count < arity - fixed ? count : arity - fixed;
    lean_object *partial = NULL, *complete[arity], **arguments = complete;
    if (fixed + taken < arity) {
        partial = lean_alloc_closure(function, arity, fixed + taken);
        arguments = lean_closure_arg_cptr(partial);
    }
    unpack(closure, arguments);
    for (unsigned i = 0; i < taken; i++) {
        arguments[fixed + i] = given[i];
    }
    lean_object *result = partial ? partial : invoke(function, arity, arguments);
    return taken == count ? result : lean_apply_n(result, count - taken, given + taken);
}

#define PARAMETER(index) lean_object *argument_##index
#define ARGUMENT(index) argument_##index

/* Most closures are plain functions that get all their arguments at once. */
#define APPLY(count)                                                                        \
    lean_object *lean_apply_##count(lean_object *closure, LIST_##count(PARAMETER)) {        \
        if (!lean_is_scalar(closure) && lean_is_persistent(closure) &&                      \
            !lean_closure_num_fixed(closure) && lean_closure_arity(closure) == count) {     \
            check_stack();                                                                  \
            return invoke(lean_closure_fun(closure), count,                                 \
                          (lean_object *[]){LIST_##count(ARGUMENT)});                       \
        }                                                                                   \
        return lean_apply_n(closure, count, (lean_object *[]){LIST_##count(ARGUMENT)});     \
    }

APPLY(1) APPLY(2) APPLY(3) APPLY(4) APPLY(5) APPLY(6) APPLY(7) APPLY(8)
