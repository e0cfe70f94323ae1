/* Nat and Int, when they do not fit in a pointer. The core's have a few limbs, so the plainest
 * methods will do. lean.h needs each number that does fit to be boxed, and Nat has the wider box. */

#include <string.h>

#include "runtime.h"

enum { LIMB_BITS = 32 };

typedef struct big_number big;

/* Any number, to be read. A boxed one has its limbs in `low`. */
struct number {
    const uint32_t *limbs;
    size_t length;
    bool is_negative;
    uint64_t low;
};

static struct number word(uint64_t magnitude, bool is_negative) {
    return (struct number){NULL, magnitude >> LIMB_BITS ? 2 : !!magnitude, is_negative, magnitude};
}

static struct number signed_word(int64_t value) {
    return word(value < 0 ? -(uint64_t)value : (uint64_t)value, value < 0);
}

static struct number view(const big *number) {
    size_t length = number->length;
    while (length && !number->limbs[length - 1]) {
        length--;
    }
    return (struct number){number->limbs, length, number->is_negative && length, 0};
}

static struct number natural(lean_object *object) {
    return lean_is_scalar(object) ? word(lean_unbox(object), false) : view((big *)object);
}

static struct number integer(lean_object *object) {
    return lean_is_scalar(object) ? signed_word(lean_scalar_to_int64(object)) : view((big *)object);
}

static uint64_t limb(struct number number, size_t index) {
    if (index >= number.length) {
        return 0;
    }
    return number.limbs ? number.limbs[index] : (uint32_t)(number.low >> LIMB_BITS * index);
}

static uint64_t low_word(struct number number) {
    return limb(number, 0) | limb(number, 1) << LIMB_BITS;
}

static size_t bit_length(struct number number) {
    size_t length = number.length;
    return length ? LIMB_BITS * length - __builtin_clz(limb(number, length - 1)) : 0;
}

static size_t longer(struct number first, struct number second) {
    return first.length > second.length ? first.length : second.length;
}

static big *zeros(size_t length, bool is_negative) {
    size_t size = lean_usize_mul_checked(length, sizeof(uint32_t));
    big *number = (big *)lean_alloc_object(lean_usize_add_checked(sizeof(big), size));
    lean_set_st_header(&number->header, LeanMPZ, 0);
    number->is_negative = is_negative;
    number->length = length;
    memset(number->limbs, 0, size);
    return number;
}

static lean_object *to_natural(big *result) {
    struct number number = view(result);
    uint64_t low = low_word(number);
    if (number.length > 2 || low > LEAN_MAX_SMALL_NAT) {
        return &result->header;
    }
    mi_free(result);
    return lean_box(low);
}

static lean_object *to_integer(big *result) {
    struct number number = view(result);
    uint64_t low = low_word(number);
    if (number.length > 2 || low > (uint64_t)LEAN_MAX_SMALL_INT + number.is_negative) {
        return &result->header;
    }
    mi_free(result);
    return lean_box((unsigned)(number.is_negative ? -low : low));
}

static big *shifted_right(struct number number, size_t bits) {
    size_t whole = bits / LIMB_BITS;
    big *result = zeros(number.length > whole ? number.length - whole : 0, number.is_negative);
    for (size_t i = 0; i < result->length; i++) {
        uint64_t pair = limb(number, whole + i) | limb(number, whole + i + 1) << LIMB_BITS;
        result->limbs[i] = pair >> bits % LIMB_BITS;
    }
    return result;
}

static big *copied(struct number number) {
    return shifted_right(number, 0);
}

static struct number negated(struct number number) {
    number.is_negative = !number.is_negative && number.length;
    return number;
}

static int compare_magnitudes(struct number first, struct number second) {
    for (size_t i = longer(first, second); i--;) {
        if (limb(first, i) != limb(second, i)) {
            return limb(first, i) < limb(second, i) ? -1 : 1;
        }
    }
    return 0;
}

static int compare(struct number first, struct number second) {
    int order = first.is_negative == second.is_negative ? compare_magnitudes(first, second) : 1;
    return first.is_negative ? -order : order;
}

/* Writes |first| + sign × |second|, which must not be negative. `result` may be `first`. */
static void combine(big *result, struct number first, int sign, struct number second) {
    int64_t carry = 0;
    for (size_t i = 0; i < result->length; i++) {
        carry += (int64_t)limb(first, i) + sign * (int64_t)limb(second, i);
        result->limbs[i] = carry;
        carry >>= LIMB_BITS;
    }
}

static big *sum(struct number first, struct number second) {
    if (compare_magnitudes(first, second) < 0) {
        return sum(second, first);
    }
    big *result = zeros(first.length + 1, first.is_negative);
    combine(result, first, first.is_negative == second.is_negative ? 1 : -1, second);
    return result;
}

static big *product(struct number first, struct number second) {
    big *result = zeros(first.length + second.length, first.is_negative != second.is_negative);
    for (size_t i = 0; i < first.length; i++) {
        uint64_t carry = 0;
        for (size_t j = 0; j <= second.length; j++) {
            carry += limb(first, i) * limb(second, j) + result->limbs[i + j];
            result->limbs[i + j] = carry;
            carry >>= LIMB_BITS;
        }
    }
    return result;
}

/* Divides magnitudes, a bit at a time. Dividing by 0 leaves everything over. */
static big *divide(struct number dividend, struct number divisor, big *quotient) {
    size_t bits = bit_length(dividend), divisor_bits = bit_length(divisor);
    size_t steps = divisor_bits && bits >= divisor_bits ? bits - divisor_bits + 1 : 0;
    big *start = shifted_right(dividend, steps), *rest = zeros(start->length + 1, false);
    combine(rest, view(start), 1, word(0, false));
    mi_free(start);
    for (size_t bit = steps; bit--;) {
        combine(rest, view(rest), 1, view(rest));
        rest->limbs[0] |= limb(dividend, bit / LIMB_BITS) >> bit % LIMB_BITS & 1;
        if (compare_magnitudes(view(rest), divisor) >= 0) {
            combine(rest, view(rest), -1, divisor);
            if (quotient) {
                quotient->limbs[bit / LIMB_BITS] |= 1u << bit % LIMB_BITS;
            }
        }
    }
    return rest;
}

lean_object *lean_big_uint64_to_nat(uint64_t value) {
    return to_natural(copied(word(value, false)));
}

lean_object *lean_big_usize_to_nat(size_t value) {
    return lean_big_uint64_to_nat(value);
}

lean_object *lean_cstr_to_nat(const char *digits) {
    big *result = zeros(strlen(digits) / 9 + 1, false);
    for (; *digits; digits++) {
        uint64_t carry = *digits - '0';
        for (size_t i = 0; i < result->length; i++) {
            carry += 10 * (uint64_t)result->limbs[i];
            result->limbs[i] = carry;
            carry >>= LIMB_BITS;
        }
    }
    return to_natural(result);
}

#define TRUNCATE(name, type)                           \
    type lean_##name##_of_big_nat(lean_object *number) { \
        return low_word(natural(number));              \
    }

TRUNCATE(uint8, uint8_t) TRUNCATE(uint16, uint16_t) TRUNCATE(uint32, uint32_t)
TRUNCATE(uint64, uint64_t) TRUNCATE(usize, size_t)

#define RELATION(name, operator)                                      \
    bool lean_nat_big_##name(lean_object *first, lean_object *second) { \
        return compare(natural(first), natural(second)) operator 0;   \
    }                                                                 \
    bool lean_int_big_##name(lean_object *first, lean_object *second) { \
        return compare(integer(first), integer(second)) operator 0;   \
    }

RELATION(eq, ==) RELATION(le, <=) RELATION(lt, <)

#define BITWISE(name, operator)                                                       \
    lean_object *lean_nat_big_##name(lean_object *first, lean_object *second) {       \
        struct number left = natural(first), right = natural(second);                 \
        big *result = zeros(longer(left, right), false);                              \
        for (size_t i = 0; i < result->length; i++) {                                 \
            result->limbs[i] = limb(left, i) operator limb(right, i);                 \
        }                                                                             \
        return to_natural(result);                                                    \
    }

BITWISE(land, &) BITWISE(lor, |) BITWISE(xor, ^)

lean_object *lean_nat_big_add(lean_object *first, lean_object *second) {
    return to_natural(sum(natural(first), natural(second)));
}

lean_object *lean_nat_big_sub(lean_object *first, lean_object *second) {
    if (lean_nat_big_le(first, second)) {
        return lean_box(0);
    }
    return to_natural(sum(natural(first), negated(natural(second))));
}

lean_object *lean_nat_big_mul(lean_object *first, lean_object *second) {
    return to_natural(product(natural(first), natural(second)));
}

lean_object *lean_nat_overflow_mul(size_t first, size_t second) {
    return to_natural(product(word(first, false), word(second, false)));
}

lean_object *lean_nat_big_div(lean_object *dividend, lean_object *divisor) {
    big *quotient = zeros(natural(dividend).length, false);
    mi_free(divide(natural(dividend), natural(divisor), quotient));
    return to_natural(quotient);
}

lean_object *lean_nat_big_mod(lean_object *dividend, lean_object *divisor) {
    return to_natural(divide(natural(dividend), natural(divisor), NULL));
}

lean_object *lean_nat_big_shiftr(lean_object *number, lean_object *bits) {
    size_t count = lean_is_scalar(bits) ? lean_unbox(bits) : SIZE_MAX;
    return to_natural(shifted_right(natural(number), count));
}

lean_object *lean_nat_log2(lean_object *number) {
    size_t bits = bit_length(natural(number));
    return lean_box(bits - !!bits);
}

lean_object *lean_nat_pow(lean_object *base, lean_object *exponent) {
    if (!lean_is_scalar(exponent)) {
        surety_abandon(OUT_OF_MEMORY);
    }
    size_t count = lean_unbox(exponent);
    if (base == lean_box(2) && count < CHAR_BIT * sizeof(size_t) - 1) {
        return lean_box((size_t)1 << count);
    }
    if (!count) {
        return lean_box(1);
    }
    lean_object *root = lean_nat_pow(base, lean_box(count / 2)), *square = lean_nat_mul(root, root);
    lean_object *power = lean_nat_mul(square, count % 2 ? base : lean_box(1));
    lean_dec(root);
    lean_dec(square);
    return power;
}

lean_object *lean_big_int64_to_int(int64_t value) {
    return to_integer(copied(signed_word(value)));
}

lean_object *lean_big_int_to_int(int value) {
    return lean_big_int64_to_int(value);
}

lean_object *lean_big_size_t_to_int(size_t value) {
    return to_integer(copied(word(value, false)));
}

lean_object *lean_big_int_to_nat(lean_object *number) {
    big *copy = copied(integer(number));
    lean_dec(number);
    return to_natural(copy);
}

lean_object *lean_int_big_neg(lean_object *number) {
    return to_integer(copied(negated(integer(number))));
}

lean_object *lean_int_big_add(lean_object *first, lean_object *second) {
    return to_integer(sum(integer(first), integer(second)));
}

lean_object *lean_int_big_sub(lean_object *first, lean_object *second) {
    return to_integer(sum(integer(first), negated(integer(second))));
}

lean_object *lean_int_big_mul(lean_object *first, lean_object *second) {
    return to_integer(product(integer(first), integer(second)));
}

/* The remainder is never negative, unless the divisor is 0. */
lean_object *lean_int_big_emod(lean_object *dividend, lean_object *divisor) {
    struct number modulus = integer(divisor);
    big *rest = divide(integer(dividend), modulus, NULL);
    if (!integer(dividend).is_negative || !view(rest).length) {
        return to_integer(rest);
    }
    modulus.is_negative = false;
    big *complement = sum(modulus, negated(view(rest)));
    mi_free(rest);
    return to_integer(complement);
}
