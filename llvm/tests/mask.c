// Which stores get a mask, and where it goes.

long Global;

// CHECK-LABEL: <twoFields>:
// CHECK-NEXT: cmpq (%rip), %rdi
// CHECK-NEXT: cmovlq (%rip), %rdi
// CHECK-NEXT: movq %rsi, 0x10(%rdi)
// CHECK-NEXT: movq %rsi, (%rdi)
void twoFields(long *Fields, long Value) { Fields[0] = Fields[2] = Value; }

// CHECK-LABEL: <element>:
// CHECK-NEXT: leaq (%rdi,%rsi,8), %rax
// CHECK-NEXT: cmpq (%rip), %rax
// CHECK-NEXT: cmovlq (%rip), %rax
// CHECK-NEXT: movq %rdx, (%rax)
void element(long *Array, long Index, long Value) { Array[Index] = Value; }

// The first free register is r8, which cannot be named together with a high byte.
// CHECK-LABEL: <highByte>:
// CHECK: cmovlq (%rip), [[SUM:%r[a-z]+]]
// CHECK-NEXT: movb %dh, ([[SUM]])
void highByte(volatile char *Array, long Index, long Value, long InRcx) {
  long InRax = 0;
  asm volatile("" : "+a"(InRax));
  Array[Index] = (char)(Value >> 8);
  asm volatile("" ::"a"(InRax), "c"(InRcx));
}

// CHECK-LABEL: <atomicSum>:
// CHECK: cmovlq (%rip), %rdi
// CHECK-NEXT: lock
void atomicSum(_Atomic long *Counter) { *Counter += 2; }

// CHECK-LABEL: <inAssembly>:
// CHECK-NEXT: cmpq $0x0, (%rsi)
// CHECK-NEXT: cmpq (%rip), %rdi
// CHECK-NEXT: cmovlq (%rip), %rdi
// CHECK-NEXT: incq (%rdi)
void inAssembly(long *Written, const long *Read) {
  asm volatile("cmpq $0, %0" ::"m"(*Read));
  asm volatile("incq %0" : "+m"(*Written));
}

// A return may come back from anywhere.
// CHECK-LABEL: <aroundACall>:
// CHECK: cmovlq
// CHECK: callq
// CHECK-NEXT: cmpq (%rip), %rbx
// CHECK-NEXT: cmovlq (%rip), %rbx
// CHECK-NEXT: movq $0x2, (%rbx)
void aroundACall(long *Pointer, void (*Call)(void)) {
  *Pointer = 1;
  Call();
  *Pointer = 2;
}

// CHECK-LABEL: <fixedPlaces>:
// CHECK-NOT: cmov
// CHECK: retq
void fixedPlaces(const long *Read) {
  volatile long Local = *Read;
  Global = Local;
}
