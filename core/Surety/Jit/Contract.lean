module

public import Surety.Jit.Backend

/-!
What a back end must prove. Each obligation is about the bytes of one emitter, run from a machine
state that represents a filter's state. Layout, blinding, slow paths, linking and the count of steps
are proved once, from these.

An architecture supplies a `Machine` (in `Spec/`), a `Backend`, an `Allocation` and a `Contract`.
`MemoryProof.lean` and `EnvProof.lean` hold what its proofs need about memory, so that it only has
to reason about its own instructions.
-/

@[expose] public section

namespace Surety.Jit

open Native

variable {machine : Machine}

/-- So many instructions take the machine from one state to another, without a fault. -/
inductive Steps (machine : Machine) : Nat → machine.State → machine.State → Prop
  /-- None. -/
  | done (state) : Steps machine 0 state state
  /-- One, then the rest. -/
  | instruction {state next final steps} : machine.step state = some next →
    machine.Orderly state next → Steps machine steps next final →
    Steps machine (steps + 1) state final

/-- At most `bound` instructions lead to a state that meets `goal`. -/
def Reaches (machine : Machine) (bound : Nat) (state : machine.State)
    (goal : machine.State → Prop) : Prop :=
  ∃ steps final, steps ≤ bound ∧ Steps machine steps state final ∧ goal final

/-- One call of a compiled filter, and what is known when it starts. -/
structure Env (machine : Machine) where
  /-- The caller. -/
  host : Host machine
  /-- The state on entry. -/
  entry : machine.State
  /-- What the filter runs on. -/
  world : World
  /-- The address of the packet's linear part. -/
  data : UInt64
  /-- How many bytes of stack are granted. -/
  stack : Nat
  /-- There are at most sixteen cells. -/
  cells_le : world.cells ≤ 16
  /-- The stack holds the frame, and a call if there is a packet. -/
  stack_eq : stack = stackSize machine world.cells world.packet.isSome
  /-- It does not wrap around. -/
  stack_le : stack ≤ (machine.sp entry).toNat
  /-- Every address fits in a word. -/
  addressable : host.Addressable entry
  /-- The stack is aligned. -/
  stackAligned : machine.stackAlignment ∣ (machine.sp entry).toNat
  /-- There is somewhere to return to. -/
  returnAddress : (machine.returnAddress entry).isSome
  /-- The architecture's other conditions hold. -/
  wellFormed : machine.wellFormed entry
  /-- Only the stack can be written. -/
  writable : ∀ address, (machine.memory entry).writable address ↔
    (machine.sp entry).toNat - stack ≤ address.toNat ∧ address < machine.sp entry
  /-- It can be read. -/
  readable : ∀ address, (machine.memory entry).writable address →
    (machine.memory entry).readable address
  /-- The context holds the fields. -/
  field : ∀ offset value, world.field offset = some value →
    (machine.memory entry).HasData (machine.argument entry 0 + offset.toUInt64)
      (machine.bytes value.toNat 4)
  /-- The packet is passed as the calling convention says. -/
  packet : ∀ packet, world.packet = some packet →
    host.PassesPacket entry world.program packet data world.linear

namespace Env

variable (env : Env machine)

/-- The address of the context. -/
def context : UInt64 := machine.argument env.entry 0

/-- The bottom of the frame. Cell `n` is `4 * n` bytes above it. -/
def frame : UInt64 := machine.sp env.entry - .ofNat (frameSize env.world.cells)

/-- Nothing but the granted stack has changed. -/
def Intact (memory : Memory) : Prop :=
  (machine.memory env.entry).Keeps memory (machine.sp env.entry)

/-- The frame holds the cells, and the rest of memory is intact. -/
structure Stores (cells : UInt32 → Option UInt32) (memory : Memory) : Prop where
  /-- The rest of memory. -/
  intact : env.Intact memory
  /-- The cells. -/
  cell : ∀ cell value, cell.toNat < env.world.cells → cells cell = some value →
    memory.loadIn machine.byteOrder (env.frame + 4 * cell.toUInt64) 4 = some value.toUInt64

end Env

/-- Where a back end keeps a filter's state. -/
structure Allocation (machine : Machine) where
  /-- The machine register for each of A, X and T. -/
  register : machine.State → Register → UInt64
  /-- The one for the address of the context. -/
  context : machine.State → UInt64
  /-- The one for the return address, or 0 if that is on the stack. -/
  link : machine.State → UInt64
  /-- What the flags say of each condition. -/
  flag : machine.State → Condition → Option Bool
  /-- The stack pointer between prologue and epilogue. -/
  sp : Env machine → UInt64 := Env.frame
  /-- The caller's registers are untouched, or else the epilogue can restore them. -/
  Preserves : Env machine → machine.State → Prop :=
    fun env state => machine.calleeSaved state = machine.calleeSaved env.entry

/-- The machine state `concrete` stands for the filter's state `state`. -/
structure Represents (allocation : Allocation machine) (env : Env machine) (state : State)
    (concrete : machine.State) : Prop where
  /-- The low half of A's register is A. -/
  a : (allocation.register concrete .a).toUInt32 = state.a
  /-- The low half of X's register is X. -/
  x : (allocation.register concrete .x).toUInt32 = state.x
  /-- The whole of T's register is T, so that it can be an offset. -/
  t : ∀ value, state.t = some value → allocation.register concrete .t = value.toUInt64
  /-- The flags agree where they are known. -/
  flags : ∀ condition outcome, state.flags condition = some outcome →
    allocation.flag concrete condition = some outcome
  /-- The context is at hand. -/
  context : allocation.context concrete = env.context
  /-- So is the return address. -/
  link : allocation.link concrete = allocation.link env.entry
  /-- The stack pointer is in place. -/
  sp : machine.sp concrete = allocation.sp env
  /-- The caller's registers are safe. -/
  calleeSaved : allocation.Preserves env concrete
  /-- No landing pad is needed. -/
  landed : machine.expectsLandingPad concrete = false
  /-- Memory holds the cells. -/
  memory : env.Stores state.cells (machine.memory concrete)

/-- The next instructions are `bytes`. -/
structure Next (concrete : machine.State) (bytes : List UInt8) : Prop where
  /-- They are in memory. -/
  code : (machine.memory concrete).HasCode (machine.pc concrete) bytes
  /-- They are aligned. -/
  aligned : machine.codeAlignment ∣ (machine.pc concrete).toNat
  /-- They do not run past the last address. -/
  within : (machine.memory concrete).Within machine.wordSize
  /-- Nor do they start past it. -/
  fits : machine.wrap (machine.pc concrete) = machine.pc concrete

/-- In at most so many steps, `bytes` take the filter from `before` to `after`, and it falls out of
their end. -/
def PerformsIn (allocation : Allocation machine) (env : Env machine) (steps : Nat)
    (bytes : List UInt8) (before after : State) (concrete : machine.State) : Prop :=
  Represents allocation env before concrete → Next concrete bytes →
    Reaches machine steps concrete fun final =>
      Represents allocation env after final ∧
        machine.pc final = machine.wrap (machine.pc concrete + .ofNat bytes.length)

/-- The same, in at most a step for each byte. -/
def Performs (allocation : Allocation machine) (env : Env machine) (bytes : List UInt8)
    (before after : State) (concrete : machine.State) : Prop :=
  PerformsIn allocation env bytes.length bytes before after concrete

/-- In state `called`, the filter in `state` makes a request about `offset`. -/
structure Requests (env : Env machine) (state : State) (request : Request) (offset : UInt32)
    (called : machine.State) : Prop where
  /-- It keeps its side of the calling convention. -/
  asks : Asks env.entry called request
  /-- It passes the offset. -/
  offset : (machine.argument called 1).toUInt32 = offset
  /-- For an ancillary, it passes X and A. -/
  registers : request = .ancillary →
    (machine.argument called 3).toUInt32 = state.x ∧ (machine.argument called 4).toUInt32 = state.a

/-- `bytes` call the address `behind` them with a request, take in the answer, and fall out of their
end. Two of the `steps` are left for the loader's jump and the callback. -/
def CallsBack (allocation : Allocation machine) (env : Env machine) (steps : Nat)
    (bytes : List UInt8) (behind : Nat) (packet : Bpf.Packet) (request : Request) (offset : UInt32)
    (state : State) (concrete : machine.State) : Prop :=
  Represents allocation env state concrete → Next concrete bytes →
    ∃ there back, there + 2 + back ≤ steps ∧ Reaches machine there concrete fun called =>
      machine.pc called = machine.wrap (machine.pc concrete - .ofNat behind) ∧
      Requests env state request offset called ∧
      ∀ returned,
        Answers (request.answer packet state.draws offset state.x state.a) called returned →
        Reaches machine back returned fun final =>
          Represents allocation env (state.answered packet request offset) final ∧
            machine.pc final = machine.wrap (machine.pc concrete + .ofNat bytes.length)

/-- No code is this long, so no jump has to reach further. It is a little under 32 MiB. -/
def maxDistance : Nat := 2 ^ 25 - 128

/-- The distance as a number. -/
def Distance.bytes : Distance → Nat
  | .ahead bytes | .behind bytes => bytes

/-- Where a jump of `length` bytes at `address` goes. -/
def Distance.target (address : UInt64) (length : Nat) : Distance → UInt64
  | .ahead bytes => address + .ofNat length + .ofNat bytes
  | .behind bytes => address - .ofNat bytes

/-- The two states differ in nothing that the calling convention speaks of, except the `pc`. -/
structure Jumped (before after : machine.State) : Prop where
  /-- The stack pointer, return address and callee-saved registers are the same. -/
  frame : machine.AboutToReturn before after
  /-- So is memory. -/
  memory : machine.memory after = machine.memory before
  /-- So are the arguments. -/
  argument : machine.argument after = machine.argument before
  /-- So is the result. -/
  result : machine.result after = machine.result before

/-- An emitter's output is whole instructions, and short. -/
def Fits (machine : Machine) (bytes : List UInt8) (limit : Nat := 32) : Prop :=
  machine.codeAlignment ∣ bytes.length ∧ bytes.length ≤ limit

/-- A bound on an operation's code and a jump, in units of 64 bytes. A processor that cannot divide
takes a few instructions for each bit. -/
def Op.weight : Op → Nat
  | .alu .div _ | .alu .mod _ => 7
  | _ => 1

/-- What a back end must prove of the lengths of its output, for any arguments at all. -/
structure Sizes (machine : Machine) (backend : Backend) : Prop where
  /-- Alignment survives wrapping around. -/
  alignment : machine.codeAlignment ∣ 2 ^ 32
  /-- The landing pad. -/
  landingPad : Fits machine machine.landingPad
  /-- The loader's jump. -/
  link : ∀ displacement, Fits machine (machine.jump displacement) ∧
    (machine.jump displacement).length = machine.jumpSize ∧ 0 < machine.jumpSize
  /-- The prologue. -/
  prologue : ∀ frame, Fits machine (backend.prologue frame)
  /-- The epilogue. -/
  epilogue : ∀ frame, Fits machine (backend.epilogue frame)
  /-- The return. -/
  ret : ∀ trap, Fits machine (backend.ret trap)
  /-- Operations. -/
  op : ∀ op, Fits machine (backend.op op) (64 * op.weight - 32)
  /-- Jumps. -/
  jump : ∀ guard distance, Fits machine (backend.jump guard distance)
  /-- Calls. -/
  call : ∀ errand behind, Fits machine (backend.call errand behind) 96
  /-- The start of a packet load. -/
  probe : ∀ size offset ticket, Fits machine (backend.probe size offset ticket)
  /-- The test of a ticket. -/
  recognise : ∀ ticket, Fits machine (backend.recognise ticket)
  /-- A jump takes no more steps than it has bytes. -/
  jumpSteps : ∀ guard distance,
    backend.jumpSteps (backend.jump guard distance).length ≤ (backend.jump guard distance).length
  /-- Nor does a call. -/
  callSteps : ∀ errand behind, backend.callSteps ≤ (backend.call errand behind).length
  /-- Nor the start of a packet load. -/
  probeSteps : ∀ size offset ticket, backend.probeSteps ≤ (backend.probe size offset ticket).length
  /-- Nor the test of a ticket. -/
  recogniseSteps : ∀ ticket, 1 ≤ (backend.recognise ticket).length
  /-- A blinded constant. -/
  secret : Fits machine (backend.loadMasked 0 ++ backend.unmask 0)
  /-- The length gives nothing away about a masked constant. -/
  loadMasked : ∀ value, (backend.loadMasked value).length = (backend.loadMasked 0).length
  /-- Nor about its key. -/
  unmask : ∀ key, (backend.unmask key).length = (backend.unmask 0).length

/-- What a back end must prove. Each piece of code runs in at most as many steps as it has bytes. -/
structure Contract (machine : Machine) (backend : Backend) (allocation : Allocation machine) :
    Prop where
  /-- The lengths are in order. -/
  sizes : Sizes machine backend
  /-- The prologue, with or without a landing pad, sets up a state with some A and X. -/
  prologue : ∀ (env : Env machine) (pad : Bool) bytes,
    bytes = (if pad then machine.landingPad else []) ++
      backend.prologue (frameSize env.world.cells) →
    (machine.expectsLandingPad env.entry → pad) →
    Next env.entry bytes → Reaches machine bytes.length env.entry fun final =>
      (∃ a x, Represents allocation env { a, x } final) ∧
        machine.pc final = machine.wrap (machine.pc env.entry + .ofNat bytes.length)
  /-- The epilogue leaves only the return to do. -/
  epilogue : ∀ env state concrete bytes, bytes = backend.epilogue (frameSize env.world.cells) →
    Represents allocation env state concrete → Next concrete bytes →
    Reaches machine bytes.length concrete fun final =>
      machine.AboutToReturn env.entry final ∧ (machine.result final).toUInt32 = state.a ∧
        env.Intact (machine.memory final) ∧
        machine.pc final = machine.wrap (machine.pc concrete + .ofNat bytes.length)
  /-- The return returns. -/
  ret : ∀ trap concrete, (machine.returnAddress concrete).isSome →
    machine.expectsLandingPad concrete = false → Next concrete (backend.ret trap) →
    Reaches machine (backend.ret trap).length concrete fun final =>
      machine.Returned concrete final ∧ machine.result final = machine.result concrete ∧
        machine.memory final = machine.memory concrete
  /-- The loader's jump jumps. -/
  link : ∀ displacement concrete, machine.reaches displacement →
    machine.expectsLandingPad concrete = false → Next concrete (machine.jump displacement) →
    Reaches machine 1 concrete fun final =>
      Jumped concrete final ∧ machine.pc final = machine.wrap (machine.pc concrete + displacement)
  /-- Operations do what they mean. -/
  op : ∀ (env : Env machine) op before after concrete, (env.world.pairs → backend.pairs) →
    op.run env.world before = some after →
    Performs allocation env (backend.op op) before after concrete
  /-- A blinded constant arrives in T. -/
  secret : ∀ env masked key state concrete,
    Performs allocation env (backend.loadMasked masked ++ backend.unmask key) state
      (state.set (masked ^^^ key) .t) concrete
  /-- A jump is taken when it should be, and changes nothing. -/
  jump : ∀ env guard distance state taken concrete bytes, bytes = backend.jump guard distance →
    guard.taken state = some taken →
    distance.bytes < maxDistance → machine.codeAlignment ∣ distance.bytes →
    Represents allocation env state concrete → Next concrete bytes →
    Reaches machine (backend.jumpSteps bytes.length) concrete fun final =>
      Represents allocation env state final ∧
        machine.pc final = machine.wrap (if taken then
          distance.target (machine.pc concrete) bytes.length
          else machine.pc concrete + .ofNat bytes.length)
  /-- A call makes its request. Then it puts the callback's answer in A and the flags and the ticket
  in T, and keeps X and the cells. -/
  call : ∀ env request behind packet offset state concrete,
    env.world.packet = some packet → state.t = some offset →
    (∀ size, request = .bytes size → state.a.toNat % 8 = size.bytes) →
    behind < maxDistance → machine.codeAlignment ∣ behind →
    CallsBack allocation env backend.callSteps (backend.call (.of request) behind) behind packet
      request offset state concrete
  /-- A probe leaves the offset in T, the ticket in A, and in the flags whether the bytes are in the
  linear part. -/
  probe : ∀ env size located ticket packet offset state concrete,
    env.world.packet = some packet → state.offset located = some offset → ticket.toNat < 0x80 →
    ∃ a : UInt32, a.toNat % 0x80 = ticket.toNat ∧
      PerformsIn allocation env backend.probeSteps (backend.probe size located ticket) state
        (state.probed env.world size offset a) concrete
  /-- A ticket is recognised. -/
  recognise : ∀ env ticket held state concrete, state.t = some held → ticket.toNat < 0x80 →
    PerformsIn allocation env 1 (backend.recognise ticket) state (state.decide .eq (held == ticket))
      concrete

end Surety.Jit
