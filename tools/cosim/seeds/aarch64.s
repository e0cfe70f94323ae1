// An example of each form in core/Surety/Spec/Arm64. Mutation finds their variants.
movz w1, #2
add x1, x2, #3
add x1, x2, x3
and w1, w2, #0xff
orr x1, x2, x3
lsr w1, w2, #3
ccmp w1, #2, #4, ne
udiv w1, w2, w3
lsl w1, w2, w3
madd w1, w2, w3, w4
msub w1, w2, w3, w4
rev w1, w2
rev16 w1, w2
ldr w1, [x2, #4]
ldr w1, [x2, w3, uxtw]
ldur w1, [x2, #3]
stp x1, x2, [sp, #-16]!
ldp x1, x2, [sp], #16
b #8
b.eq #8
tbz x1, #63, #8
bl #8
ret
bti c
paciasp
autiasp
movk x1, #2, lsl #32
add x1, x2, w3, uxtw
asr x1, x2, #3
sxtb w1, w2
sdiv x1, x2, x3
asr w1, w2, w3
madd x1, x2, x3, x4
rev x1, x2
csel x1, x2, x3, lo
ldtr x1, [x2, #-8]
sturb w1, [x2, #3]
ldtrsh x1, [x2, #2]
ldadd x1, x2, [x3]
swpal w1, w2, [x3]
casal x1, x2, [x3]
b.ge #8
cbz x1, #8
blr x1
ret x1
udf #5
