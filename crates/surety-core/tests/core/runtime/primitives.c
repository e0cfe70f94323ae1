/* Takes the core's place, and does one operation as generated code would. core/Reference.lean has
 * the same in Lean. */

#include <stdio.h>
#include <string.h>

#include "runtime.h"

lean_object *lean_byte_array_copy_slice(lean_object *, lean_object *, lean_object *, lean_object *,
                                        lean_object *, uint8_t);

static lean_object *bytes_of(const char *text) {
    lean_object *bytes = lean_alloc_sarray(1, strlen(text), strlen(text));
    memcpy(lean_sarray_cptr(bytes), text, strlen(text));
    return bytes;
}

static lean_object *shown(lean_object *number, bool is_integer) {
    char text[4096], *end = text;
    if (lean_is_scalar(number)) {
        long value = is_integer ? lean_scalar_to_int64(number) : (long)lean_unbox(number);
        sprintf(text, "box %s%lx", value < 0 ? "-" : "", value < 0 ? -value : value);
        return bytes_of(text);
    }
    struct big_number *big = (struct big_number *)number;
    size_t length = big->length;
    while (!big->limbs[length - 1]) {
        length--;
    }
    end += sprintf(end, "big %s%x", big->is_negative ? "-" : "", big->limbs[--length]);
    while (length) {
        end += sprintf(end, "%08x", big->limbs[--length]);
    }
    lean_dec(number);
    return bytes_of(text);
}

static lean_object *natural_of(const char *text) {
    return lean_cstr_to_nat(*text == '-' ? "0" : text);
}

static lean_object *integer_of(const char *text) {
    lean_object *magnitude = lean_nat_to_int(lean_cstr_to_nat(text + (*text == '-')));
    if (*text != '-') {
        return magnitude;
    }
    lean_object *negative = lean_int_neg(magnitude);
    lean_dec(magnitude);
    return negative;
}

static lean_object *slice(lean_object *from, lean_object *to, lean_object *length) {
    lean_object *source = bytes_of("source");
    lean_inc(from);
    lean_inc(to);
    lean_inc(length);
    lean_object *copy = lean_byte_array_copy_slice(source, from, bytes_of("TARGET"), to, length, 1);
    lean_dec(source);
    return copy;
}

#define NATURAL(name, value) !strcmp(operation, name) ? shown(value, false):
#define INTEGER(name, value) !strcmp(operation, name) ? shown(value, true):

lean_object *surety_serve(lean_object *request) {
    char text[1024] = "", operation[16], first[256], second[256], third[256];
    memcpy(text, lean_sarray_cptr(request), lean_sarray_size(request));
    sscanf(text, "%15s %255s %255s %255s", operation, first, second, third);
    lean_object *a = natural_of(first), *b = natural_of(second), *c = natural_of(third);
    lean_object *x = integer_of(first), *y = integer_of(second);
    lean_object *reply =
        NATURAL("add", lean_nat_add(a, b)) NATURAL("sub", lean_nat_sub(a, b))
        NATURAL("mul", lean_nat_mul(a, b)) NATURAL("div", lean_nat_div(a, b))
        NATURAL("mod", lean_nat_mod(a, b)) NATURAL("log2", lean_nat_log2(a))
        NATURAL("and", lean_nat_land(a, b)) NATURAL("or", lean_nat_lor(a, b))
        NATURAL("xor", lean_nat_lxor(a, b)) NATURAL("shift", lean_nat_shiftr(a, c))
        NATURAL("pow", lean_nat_pow(a, c)) NATURAL("eq", lean_box(lean_nat_eq(a, b)))
        NATURAL("le", lean_box(lean_nat_le(a, b))) NATURAL("lt", lean_box(lean_nat_lt(a, b)))
        NATURAL("u32", lean_uint32_to_nat(lean_uint32_of_nat(a)))
        NATURAL("u64", lean_uint64_to_nat(lean_uint64_of_nat(a)))
        INTEGER("int-neg", lean_int_neg(x)) INTEGER("int-sub", lean_int_sub(x, y))
        INTEGER("int-add", lean_int_add(x, y))
        INTEGER("int-mul", lean_int_mul(x, y)) INTEGER("int-mod", lean_int_emod(x, y))
        NATURAL("int-abs", lean_nat_abs(x)) NATURAL("int-eq", lean_box(lean_int_eq(x, y)))
        NATURAL("int-le", lean_box(lean_int_le(x, y)))
        NATURAL("int-lt", lean_box(lean_int_lt(x, y)))
        slice(a, b, c);
    lean_object *used[] = {request, a, b, c, x, y};
    for (size_t i = 0; i < sizeof(used) / sizeof(*used); i++) {
        lean_dec(used[i]);
    }
    return reply;
}
