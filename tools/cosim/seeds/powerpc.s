# An example of each form in core/Surety/Spec/Ppc. Mutation finds their variants.
addi 1, 2, 3
addis 1, 2, 3
andi. 1, 2, 3
ori 1, 2, 3
xori 1, 2, 3
add 1, 2, 3
subf 1, 2, 3
mullw 1, 2, 3
divwu 1, 2, 3
neg 1, 2
and 1, 2, 3
or 1, 2, 3
xor 1, 2, 3
slw 1, 2, 3
srw 1, 2, 3
slwi 1, 2, 0
slwi 1, 2, 3
slwi 1, 2, 31
srwi 1, 2, 1
srwi 1, 2, 12
srwi 1, 2, 31
cmplw 1, 2
cmplwi 1, 2
lbz 1, 2(3)
lhz 1, 2(3)
lwz 1, 2(3)
lbzx 1, 2, 3
lhzx 1, 2, 3
lwzx 1, 2, 3
stw 1, 4(3)
stwu 1, -16(1)
mflr 0
mtlr 0
b 8
bl 8
bt eq, 8
blr
