module

public import Surety.Jit.Assemble
public import Surety.Jit.X86.Encode

/-!
The back end for x86, in both modes. A is in `eax`, X in `ecx`, T in `esi` and the context in `rdi`.
On x86-64 that is where the result and the callback's arguments go, and none is callee-saved, so a
filter without scratch cells has no prologue. On i386 the prologue saves `esi` and `edi`.
-/

@[expose] public section

namespace Surety.Jit.X86

open Surety.X86 (ShiftOp Convention)

variable (word : WordSize) (convention : Convention)

/-- Where each register lives. -/
def low : Register → Low
  | .a => .eax
  | .x => .ecx
  | .t => .esi

/-- Copies an operand. -/
def move (target : Low) : Operand → List UInt8
  | .constant value =>
    if value = 0 then arithmetic .xor target target else movConstant target value
  | .register source => mov target (low source)

/-- `op eax, source` -/
def accumulate (op : Arithmetic) : Operand → List UInt8
  | .constant value => arithmeticConstant op value
  | .register source => arithmetic op .eax (low source)

/-- Leaves the quotient in `eax` and the remainder in `edx`. -/
def divide (source : Operand) : List UInt8 :=
  let by' (divisor : Low) := arithmetic .xor .edx .edx ++ [0xf7, direct 6 divisor]
  match source with
  | .constant value => movConstant .esi value ++ by' .esi
  | .register divisor => by' (low divisor)

/-- Shifts A. A count in a register must be in `cl`, where X lives. -/
def shift (op : ShiftOp) : Operand → List UInt8
  | .constant count => [0xc1, direct (shiftNumber op) .eax, count.toUInt8]
  | .register .x => [0xd3, direct (shiftNumber op) .eax]
  | .register count =>
    mov .edx .ecx ++ (mov .ecx (low count) ++ ([0xd3, direct (shiftNumber op) .eax] ++
      mov .ecx .edx))

/-- Arithmetic on A. -/
def alu (source : Operand) : Bpf.AluOp → List UInt8
  | .add => accumulate .add source
  | .sub => accumulate .sub source
  | .and => accumulate .and source
  | .or => accumulate .or source
  | .xor => accumulate .xor source
  | .mul =>
    match source with
    | .constant value => imulConstant value
    | .register factor => [0x0f, 0xaf, direct 0 (low factor)]
  | .div => divide source
  | .mod => divide source ++ mov .eax .edx
  | .lsh => shift .shl source
  | .rsh => shift .shr source

/-- The place at a constant offset from `base`, or else at T. -/
def place (base : Base) : Option UInt32 → Place
  | some offset => .displaced base offset
  | none => .indexed base .esi

/-- The caller's registers that the prologue pushes below the cells. -/
def borrowed : WordSize → List Surety.X86.Register
  | .bits64 => []
  | .bits32 => [.rsi, .rdi]

/-- Where a cell is. -/
def cellPlace (cell : UInt32) : Place :=
  .displaced .rsp (4 * cell + .ofNat (word.bytes * (borrowed word).length))

/-- Loads big-endian bytes into A. -/
def loadBigEndian (source : Place) : Bpf.Size → List UInt8
  | .byte => 0x0f :: 0xb6 :: source.bytes .eax -- movzx
  | .half => (0x0f :: 0xb7 :: source.bytes .eax) ++ [0x66, 0xc1, 0xc0, 8] -- movzx; rol ax, 8
  | .word => (0x8b :: source.bytes .eax) ++ [0x0f, 0xc8] -- mov; bswap

/-- The code of an operation. -/
def op : Op → List UInt8
  | .move target source => move (low target) source
  | .alu op source => alu source op
  | .neg => [0xf7, 0xd8]
  | .index (.constant value) => 0x8d :: (Place.displaced .rcx value).bytes .esi -- lea
  | .index (.register source) => 0x8d :: (Place.indexed .rcx (low source)).bytes .esi
  | .compare source => if source = .constant 0 then test .eax else accumulate .cmp source
  | .test (.constant mask) => if mask < 0x100 then [0xa8, mask.toUInt8] else 0xa9 :: imm32 mask
  | .test (.register source) => test (low source)
  | .either .. => []
  | .loadField target offset => 0x8b :: (place .rdi offset).bytes (low target)
  | .loadLength target =>
    0x8b :: (Place.displaced .rdi (.ofNat (2 * word.bytes))).bytes (low target)
  | .loadCell target cell => 0x8b :: (cellPlace word cell).bytes (low target)
  | .storeCell source cell => 0x89 :: (cellPlace word cell).bytes (low source)
  | .loadLinear size offset =>
    wide word [0x8b, 0x07] ++ loadBigEndian (place .rax offset) size -- mov rax, [rdi]

/-- `lea edx, [esi + size]` -/
def endOfLoad (size : Bpf.Size) : List UInt8 := [0x8d, 0x56, .ofNat size.bytes]

/-- Puts the end of a load at T in `edx`, or all ones if T is 2³¹ or more, so that it cannot
wrap. -/
def saturatedEnd (size : Bpf.Size) : List UInt8 :=
  mov .eax .esi ++ (shift .shr (.constant 31) ++ (op .bits32 .neg ++ (endOfLoad size ++
    arithmetic .or .edx .eax)))

/-- Starts a packet load, and compares the length of the linear part with its end. The inline path
waits neither for the ticket nor for a constant offset in T. -/
def probe (size : Bpf.Size) (offset : Option UInt32) (ticket : UInt32) : List UInt8 :=
  let mark := [0xb0, ticket.toUInt8] -- mov al, ticket
  let compare := wide word [0x39, 0x57, .ofNat word.bytes] -- cmp [rdi + word], rdx
  match offset, word with
  | some offset, _ =>
    movConstant .esi offset ++ (mark ++ compareLinear word (offset + .ofNat size.bytes))
  -- In 64 bits the sum cannot wrap.
  | none, .bits64 => mark ++ (wide word (endOfLoad size) ++ compare)
  | none, .bits32 => saturatedEnd size ++ (mark ++ compare)

/-- The processor's condition for each of ours, and whether it is the opposite. -/
@[inline] def condition : Condition → Surety.X86.Condition × Bool
  | .eq => (.e, false)
  | .gt => (.be, true)
  | .ge => (.b, true)
  | .set => (.e, true)
  | .failed => (.s, false)

/-- The condition of a jump with this guard, if it has one. -/
@[inline] def guardCondition : Guard → Option (Surety.X86.Condition × Bool)
  | .always => none
  | .when asked outcome => some ((condition asked).1, (condition asked).2 == outcome)

/-- The shortest jump. -/
def jump (guard : Guard) : Distance → List UInt8
  | .ahead bytes =>
    if bytes < 0x80 then shortJump (.ofNat bytes) (guardCondition guard)
    else longJump (.ofNat bytes) (guardCondition guard)
  | .behind bytes =>
    if bytes + 2 ≤ 0x80 then shortJump (-.ofNat (bytes + 2)) (guardCondition guard)
    else longJump (-.ofNat (bytes + if guard = .always then 5 else 6)) (guardCondition guard)

/-- Moves the context to `edi`, from where the convention has it. -/
def prologue (frame : Nat) : List UInt8 :=
  let rest := adjust convention.word true frame ++ pushes (borrowed convention.word)
  match convention with
  | .amd64 => rest
  | .regparm => rest ++ [0x8b, 0xf8] -- mov edi, eax
  | .cdecl => 0x8b :: (Place.displaced .rsp 4).bytes .eax ++ (rest ++ [0x8b, 0xf8])

/-- Restores the caller's registers, and drops the frame. -/
def epilogue (frame : Nat) : List UInt8 := pops (borrowed word).reverse ++ adjust word false frame

/-- Puts the request in `edx`, and on x86-64 puts A where the fifth argument goes. -/
def request : WordSize → Errand → List UInt8
  | .bits64, .ancillary => [0x44, 0x8b, 0xc0] ++ [0xb2, 0] -- mov r8d, eax; mov dl, 0
  | .bits32, .ancillary => [0xb2, 0]
  | _, .bytes => mov .edx .eax ++ [0x83, 0xe2, 7] -- and edx, 7

/-- The arguments that go on the stack, from the last. One more word keeps the stack aligned. -/
def stackArguments : Convention → List Surety.X86.Register
  | .amd64 => []
  | .cdecl => [.rax, .rax, .rcx, .rdx, .rsi, .rdi]
  | .regparm => [.rax, .rcx]

/-- Moves the other arguments to their registers, where they are not in place already. -/
def registerArguments : Convention → List UInt8
  | .amd64 | .cdecl => []
  | .regparm => mov .ecx .edx ++ (mov .edx .esi ++ [0x8b, 0xc7]) -- mov eax, edi

/-- Saves the context, X and the ticket, and passes the arguments. -/
def beforeCall (errand : Errand) : List UInt8 :=
  request convention.word errand ++
    (pushes ([.rdi, .rcx, .rax] ++ stackArguments convention) ++ registerArguments convention)

/-- Tests the top bit of the answer: `test rax, rax` or `test edx, edx`. -/
def testAnswer : WordSize → List UInt8
  | .bits64 => [0x48, 0x85, 0xc0]
  | .bits32 => [0x85, 0xd2]

/-- Restores what was saved, with the ticket in T. -/
def afterCall : List UInt8 :=
  let word := convention.word
  adjust word false (word.bytes * (stackArguments convention).length) ++
    (pops [.rsi, .rcx, .rdi] ++ ([0x83, 0xe6, 0x7f] ++ testAnswer word)) -- and esi, 0x7f

/-- Calls the callback. -/
def call (errand : Errand) (behind : Nat) : List UInt8 :=
  let before := beforeCall convention errand
  before ++ ((0xe8 :: imm32 (-.ofNat (before.length + behind + 5))) ++ afterCall convention)

/-- Writes a 32-bit constant, last byte first. -/
@[inline] def pushImm32 (buffer : ByteArray) (value : UInt32) : ByteArray :=
  buffer.push (value >>> 24).toUInt8 |>.push (value >>> 16).toUInt8 |>.push (value >>> 8).toUInt8
    |>.push value.toUInt8

/-- Writes `op`'s bytes. A long filter has little but these operations. -/
@[inline] def pushOp (buffer : ByteArray) (operation : Op) : ByteArray :=
  match operation with
  | .compare (.constant value) =>
    if value = 0 then pushReversed buffer (test .eax)
    else if isSmall value then buffer.push value.toUInt8 |>.push 0xf8 |>.push 0x83
    else (pushImm32 buffer value).push 0x3d
  | .move .a (.constant value) =>
    if value = 0 then buffer.push 0xc0 |>.push 0x31 else (pushImm32 buffer value).push 0xb8
  | .alu .and (.constant mask) =>
    if isSmall mask then buffer.push mask.toUInt8 |>.push 0xe0 |>.push 0x83
    else (pushImm32 buffer mask).push 0x25
  | .loadField .a (some offset) =>
    if offset = 0 then buffer.push 0x07 |>.push 0x8b
    else if isSmall offset then buffer.push offset.toUInt8 |>.push 0x47 |>.push 0x8b
    else pushImm32 buffer offset |>.push 0x87 |>.push 0x8b
  | .loadLinear size offset =>
    let address (buffer : ByteArray) := pushReversed buffer ((place .rax offset).bytes .eax)
    let loaded := match size with
      | .byte => address buffer |>.push 0xb6 |>.push 0x0f
      | .half => address (pushImm32 buffer 0x08c0c166) |>.push 0xb7 |>.push 0x0f
      | .word => address (buffer.push 0xc8 |>.push 0x0f) |>.push 0x8b
    let loaded := loaded.push 0x07 |>.push 0x8b
    match word with
    | .bits64 => loaded.push 0x48
    | .bits32 => loaded
  | operation => pushReversed buffer (op word operation)

/-- Writes the bytes of a jump ahead. -/
@[inline] def pushJump (buffer : ByteArray) (guard : Guard) (bytes : Nat) : ByteArray :=
  match guardCondition guard with
  | none =>
    if bytes < 0x80 then (buffer.push (.ofNat bytes)).push 0xeb
    else (pushImm32 buffer (.ofNat bytes)).push 0xe9
  | some (condition, negated) =>
    let number := conditionNumber condition negated
    if bytes < 0x80 then (buffer.push (.ofNat bytes)).push (0x70 + number)
    else pushImm32 buffer (.ofNat bytes) |>.push (0x80 + number) |>.push 0x0f

/-- Writes the bytes of a probe. -/
def pushProbe (buffer : ByteArray) (size : Bpf.Size) (offset : Option UInt32) (ticket : UInt32) :
    ByteArray :=
  match offset with
  | some offset =>
    let compared := pushReversed buffer (compareLinear word (offset + .ofNat size.bytes))
    (pushImm32 (compared.push ticket.toUInt8 |>.push 0xb0) offset).push 0xbe
  | none => pushReversed buffer (probe word size none ticket)

/-- The length of a packet load's probe and access. -/
def loadLengths (size : Bpf.Size) (offset : Option UInt32) (_ticket : UInt32) : Nat × Nat :=
  let (prefixed, indexed) := match word with | .bits64 => (1, 10) | .bits32 => (0, 17)
  let access := prefixed + match size with | .byte => 5 | .half => 9 | .word => 6
  match offset with
  | none => (indexed, access + 1)
  | some offset =>
    (if isSmall (offset + .ofNat size.bytes) then 11 else 14,
      access + if offset = 0 then 0 else if isSmall offset then 1 else 4)

/-- The emitters. -/
@[inline] def backend : Backend where
  prologue := prologue convention
  epilogue := epilogue convention.word
  ret trap := [0xc3] ++ if trap then [0xcc] else []
  op := op convention.word
  jump := jump
  call := call convention
  probe := probe convention.word
  recognise ticket := [0x83, 0xfe, ticket.toUInt8] -- cmp esi
  callSteps := if convention = .amd64 then 13 else 20
  probeSteps := if convention.word = .bits64 then 3 else 7
  jumpSteps _ := 1
  loadMasked := movConstant .esi
  unmask key := 0x81 :: 0xf6 :: imm32 key -- xor esi
  near := 0x7f
  pushOp := pushOp convention.word
  pushJump := pushJump
  pushProbe := pushProbe convention.word
  loadLengths := loadLengths convention.word
  pushProbe_eq buffer size offset ticket := by
    cases offset <;>
      simp only [pushProbe, probe, movConstant, imm32, List.cons_append, List.nil_append,
        pushReversed_cons] <;> rfl
  loadLengths_eq size offset ticket := by
    cases convention.word <;> cases size <;> cases offset <;>
      simp only [loadLengths, probe, compareLinear, op, loadBigEndian, place, Place.bytes] <;>
      (repeat' split) <;> rfl
  pushOp_eq buffer operation := by
    generalize convention.word = word
    unfold pushOp
    repeat' split
    all_goals first
      | (simp only [op, move, alu, place, Place.bytes, accumulate, arithmeticConstant,
          Operand.constant.injEq, *]; rfl)
      | (simp only [op, loadBigEndian, pushReversed_append, pushReversed_cons]; rfl)
      | rfl
  pushJump_eq buffer guard bytes := by fun_cases pushJump <;> simp only [jump, *] <;> rfl

/-- x86, as the JIT takes it. -/
abbrev target : Target := ⟨Surety.X86.machine convention, backend convention⟩

end Surety.Jit.X86
