@ An example of each form in core/Surety/Spec/Arm. Mutation finds their variants.
add r1, r2, #3
and r1, r2, r3, lsr #4
orr r1, r2, r3, lsl r4
mov r1, #2
mvn r1, r2
cmp r1, r2
tst r1, #2
movw r1, #0x1234
movt r1, #0x1234
mul r1, r2, r3
mls r1, r2, r3, r4
udiv r1, r2, r3
rev r1, r2
rev16 r1, r2
ldr r1, [r2, #4]
ldrb r1, [r2, #4]
ldrh r1, [r2, #20]
ldr r1, [r2, r3]
ldrb r1, [r2, r3]
ldrh r1, [r2, r3]
str r1, [r2, #4]
b #8
bl #8
bx r1
