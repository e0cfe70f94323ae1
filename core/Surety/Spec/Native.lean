module

public import Surety.Spec.Bpf
public import Surety.Spec.Machine

/-!
How a compiled filter is loaded and called, and what it means for it to return a value. In C:

```c
uint32_t filter(const void *context);

struct packet_context { const uint8_t *data; size_t linear; uint32_t len; };
uint64_t callback(const struct packet_context *context, uint32_t offset, uint32_t request,
                  uint32_t x, uint32_t a);
```

Only the low byte of `request` counts, and `x` and `a` mean something only for an ancillary.
-/

@[expose] public section

namespace Surety.Native

open Bpf

/-- What compiled code can refer to outside itself. -/
inductive Symbol
  /-- Where it jumps in place of returning. -/ | returnThunk
  /-- What it calls for the parts of a packet that it cannot read itself. -/ | callback
  deriving DecidableEq

/-- A compiled filter: `head`, a direct jump to each of `links`, then `tail`. It is entered at its
first byte. Only those jumps depend on where it is loaded. -/
structure Code where
  /-- The bytes before the jumps. -/
  head : ByteArray
  /-- Where the jumps go. -/
  links : List Symbol
  /-- The bytes after them. -/
  tail : ByteArray
  /-- How many bytes of stack it uses, apart from the callback's own. -/
  stack : Nat
  /-- Whether it starts with a landing pad. -/
  padded : Bool

/-- The length of the code in bytes. -/
def Code.size (code : Code) (machine : Machine) : Nat :=
  code.head.size + machine.jumpSize * code.links.length + code.tail.size

/-- The displacement of each jump, when the code is loaded at `base`. -/
def Code.displacements (code : Code) (machine : Machine) (base : UInt64)
    (address : Symbol → UInt64) : List UInt64 :=
  code.links.mapIdx fun index symbol =>
    address symbol - (base + .ofNat (code.head.size + machine.jumpSize * index))

/-- The bytes of the code, with these displacements in its jumps. -/
def Code.image (code : Code) (machine : Machine) (displacements : List UInt64) : List UInt8 :=
  code.head.data.toList ++ displacements.flatMap machine.jump ++ code.tail.data.toList

/-- The program into which a filter is loaded. -/
structure Host (machine : Machine) where
  /-- Where the symbols are. -/
  address : Symbol → UInt64
  /-- The state in which the callback returns, given the one in which it is entered. It may
  remember its earlier calls by this filter, as a generator of random numbers does. -/
  callback : (earlier : List machine.State) → machine.State → machine.State

variable {machine : Machine}

/-- Execution gets from one state to another in so many steps, without a fault. The callback is
not part of the granted code, and a whole call of it counts as one step. `earlier` are the states in
which it has been entered so far, the latest first. -/
inductive Host.Runs (host : Host machine) :
    Nat → (earlier : List machine.State) → machine.State → machine.State → Prop
  /-- No steps. -/
  | done (earlier state) : host.Runs 0 earlier state state
  /-- An instruction, then the rest. -/
  | instruction {earlier state next final steps} : machine.step state = some next →
    machine.Orderly state next → host.Runs steps earlier next final →
    host.Runs (steps + 1) earlier state final
  /-- The callback, then the rest. -/
  | call {earlier state final steps} : machine.pc state = host.address .callback →
    (machine.memory state).executable (machine.pc state) = false →
    host.Runs steps (state :: earlier) (host.callback earlier state) final →
    host.Runs (steps + 1) earlier state final

/-- Every address in a state fits in a word. On a 64-bit machine this says nothing. -/
structure Host.Addressable (host : Host machine) (state : machine.State) : Prop where
  /-- Those of the bytes that are granted. -/
  memory : (machine.memory state).Within machine.wordSize
  /-- That of the next instruction. -/
  pc : machine.wrap (machine.pc state) = machine.pc state
  /-- The stack pointer. -/
  sp : machine.wrap (machine.sp state) = machine.sp state
  /-- Those of the symbols. -/
  symbol : ∀ symbol, machine.wrap (host.address symbol) = host.address symbol

/-- In state `entry`, the code is loaded and has just been called. -/
structure Host.Calls (host : Host machine) (code : Code) (entry : machine.State) : Prop where
  /-- The next instruction is the code's first, and the loader has filled in the jumps. -/
  loaded : (machine.memory entry).HasCode (machine.pc entry)
    (code.image machine (code.displacements machine (machine.pc entry) host.address))
  /-- Every address fits in a word. -/
  addressable : host.Addressable entry
  /-- The symbols are within reach of the jumps. -/
  inReach : (code.displacements machine (machine.pc entry) host.address).all machine.reaches
  /-- The code is aligned. -/
  codeAligned : machine.codeAlignment ∣ (machine.pc entry).toNat
  /-- So is the stack. -/
  stackAligned : machine.stackAlignment ∣ (machine.sp entry).toNat
  /-- There is somewhere to return to. -/
  returnAddress : (machine.returnAddress entry).isSome
  /-- If the processor insists on a landing pad, the code was compiled with one. -/
  padded : machine.expectsLandingPad entry → code.padded
  /-- The architecture's other conditions hold. -/
  wellFormed : machine.wellFormed entry
  /-- The stack does not wrap around. -/
  stackFits : code.stack ≤ (machine.sp entry).toNat
  /-- The code is granted `code.stack` bytes below the stack pointer. Any other store faults. -/
  writable : ∀ address, (machine.memory entry).writable address ↔
    (machine.sp entry).toNat - code.stack ≤ address.toNat ∧ address < machine.sp entry
  /-- It can read them too. -/
  readable : ∀ address, (machine.memory entry).writable address →
    (machine.memory entry).readable address

/-- Called in state `entry`, the code returns `value`, in no more steps than it has bytes. If it is
linked to a return thunk, it ends by jumping there. -/
def Host.Gets (host : Host machine) (code : Code) (entry : machine.State) (value : UInt32) : Prop :=
  ∃ steps final, steps ≤ code.size machine ∧ host.Runs steps [] entry final ∧
    (machine.result final).toUInt32 = value ∧
    (machine.memory entry).Keeps (machine.memory final) (machine.sp entry) ∧
    if .returnThunk ∈ code.links then
      machine.pc final = host.address .returnThunk ∧ machine.AboutToReturn entry final
    else machine.Returned entry final

/-- What the callback is asked for. -/
inductive Request
  /-- Bytes of the packet. -/ | bytes (size : Size)
  /-- An ancillary. -/ | ancillary

/-- How a request is passed: the number of bytes, or 0. -/
def Request.code : Request → UInt8
  | .bytes size => .ofNat size.bytes
  | .ancillary => 0

/-- Whether the instruction can make this request about `offset`. -/
def Request.madeBy (offset : UInt32) : Request → Instruction → Bool
  | .bytes size, .loadAbsolute loaded k => size = loaded ∧ offset = k ∧ k < ancillaryBase
  | .bytes size, .loadIndirect loaded _ => size = loaded
  | .bytes size, .loadHeaderLength k => size = .byte ∧ offset = k
  | .ancillary, .loadAbsolute _ k => offset = k ∧ ancillaryBase ≤ k ∧ k ≠ ancillaryXor
  | _, _ => false

/-- How many of these calls of the callback asked for `random`. -/
def draws (calls : List machine.State) : Nat :=
  calls.countP fun state => (machine.argument state 2).toUInt8 = Request.ancillary.code ∧
    (machine.argument state 1).toUInt32 = ancillaryRandom

/-- What the callback returns. With bit 63 set, the filter ends and returns the low half. -/
def Request.answer (packet : Packet) (draws : Nat) (offset x a : UInt32) : Request → UInt64
  | .bytes size => ((packet.load size offset).map (·.toUInt64)).getD 0x8000000000000000
  | .ancillary =>
    ((packet.ancillary draws offset a x).map (·.toUInt64)).getD (0x8000000000000000 + a.toUInt64)

/-- What the filter entered in `entry` guarantees when it calls the callback in `state`. -/
structure Asks (entry state : machine.State) (request : Request) : Prop where
  /-- It passes its own context on. -/
  context : machine.argument state 0 = machine.argument entry 0
  /-- The request is valid. -/
  request : (machine.argument state 2).toUInt8 = request.code
  /-- The stack is aligned as it was for the filter. -/
  aligned : machine.sp state % 16 = machine.sp entry % 16
  /-- There is somewhere to return to. -/
  returnAddress : (machine.returnAddress state).isSome
  /-- The call is direct, so the callback needs no landing pad. -/
  direct : machine.expectsLandingPad state = false
  /-- Only the filter's own stack has changed. -/
  memory : (machine.memory entry).Keeps (machine.memory state) (machine.sp entry)

/-- What the callback entered in `state` must do. Other registers, the flags, the stack below its
caller's, what the convention lends it of its caller's, and memory that the filter is not granted
may all change. -/
structure Answers (answer : UInt64) (state final : machine.State) : Prop where
  /-- It returns as a C function does. -/
  returned : machine.Returned state final
  /-- It gives the answer. -/
  result : machine.wideResult final = answer
  /-- It leaves the filter's memory alone. -/
  memory : (machine.memory state).Keeps (machine.memory final) (machine.sp final + machine.lent)

/-- The first argument points to `bytes`. -/
def Passes (entry : machine.State) (bytes : List UInt8) : Prop :=
  (machine.memory entry).HasData (machine.argument entry 0) bytes

/-- The first argument points to these 32-bit words. -/
def PassesWords (entry : machine.State) (words : List UInt32) : Prop :=
  Passes entry (words.flatMap fun word => machine.bytes word.toNat 4)

/-- The first argument points to this `struct seccomp_data`. -/
def PassesCall (entry : machine.State) (call : Call) : Prop := PassesWords entry (.ofFn call.word)

/-- The first `linear` bytes of the packet are at `data`, and the callback serves the loads that
`program` makes. -/
structure Host.PassesPacket (host : Host machine) (entry : machine.State) (program : Program)
    (packet : Packet) (data : UInt64) (linear : Nat) : Prop where
  /-- The first argument points to a `struct packet_context`. -/
  context : Passes entry (machine.bytes data.toNat machine.wordSize.bytes ++
    machine.bytes linear machine.wordSize.bytes ++ machine.bytes packet.length.toNat 4)
  /-- The linear part is part of the packet, and offsets into it are not negative. -/
  bounded : linear ≤ packet.bytes.size ∧ linear ≤ 0x80000000
  /-- It can be read. -/
  bytes : (machine.memory entry).HasData data (packet.bytes.data.toList.take linear)
  /-- The callback is outside the granted code. -/
  outside : (machine.memory entry).executable (host.address .callback) = false
  /-- It answers the requests that the program can make. On any other it may do anything. -/
  callback : ∀ earlier state request, Asks entry state request →
    let argument index := (machine.argument state index).toUInt32
    program.any (request.madeBy (argument 1)) →
    Answers (request.answer packet (draws earlier) (argument 1) (argument 3) (argument 4)) state
      (host.callback earlier state)

/-- The code of `program`, entered in `entry`, is given `input`. -/
def Host.PassesInput (host : Host machine) (entry : machine.State) (program : Program) :
    Input → Prop
  | .call call => PassesCall entry call
  | .packet packet => ∃ data linear, host.PassesPacket entry program packet data linear

end Surety.Native
