module

public import Surety.Jit.Fixed.Emitters
public import Surety.Jit.PlacedProof

/-!
From bytes in memory to lists of instructions. `Computes` runs straight-line code with no thought of
fetching, decoding or the `pc`, and `Computes.does` shows that the processor does the same.
-/

@[expose] public section

namespace Surety.Jit.Fixed

/-- How a machine runs instructions of four bytes. -/
structure Processor (machine : Machine) (Instruction : Type) extends Mover machine where
  /-- The order of an instruction's bytes. -/
  order : ByteOrder
  /-- Its word. -/
  encode : Instruction → Nat
  /-- Whether every operand fits its field. -/
  Encodable : Instruction → Prop
  /-- Whether it reads or writes the `pc`. -/
  isBranch : Instruction → Bool
  /-- Runs it, in a state whose `pc` has already passed it. -/
  execute : machine.State → Instruction → Option machine.State
  /-- Instructions are aligned. -/
  aligned : machine.codeAlignment = 4
  /-- The machine runs the instruction whose bytes are next. -/
  step_eq : ∀ state pc instruction, Encodable instruction →
    Next («at» state pc) (wordBytes order (encode instruction)) →
    machine.step («at» state pc) = execute («at» state (pc + 4)) instruction
  /-- Only a branch depends on where it is. -/
  execute_at : ∀ state pc instruction, isBranch instruction = false →
    execute («at» state pc) instruction = (execute state instruction).map («at» · pc)

variable {machine : Machine} {Instruction : Type} {processor : Processor machine Instruction}
  {order : ByteOrder} {encode : Instruction → Nat} {code rest : List Instruction}
  {state : machine.State} {post weaker : machine.State → Prop}

theorem wordBytes_eq {word more} : wordBytes order word more = wordBytes order word ++ more := by
  cases order <;> rfl

@[simp] theorem length_wordBytes {word} : (wordBytes order word).length = 4 := by
  cases order <;> rfl

theorem toBytes_append :
    toBytes order encode (code ++ rest) = toBytes order encode code ++
      toBytes order encode rest := by
  induction code <;> cases order <;> simp [toBytes, wordBytes, withBytes, *]

/-- A fetch of four bytes gets the word. -/
theorem fetch_word {word} (here : Next state (wordBytes order word)) :
    (machine.memory state).fetch (machine.pc state) 4 = wordBytes order word := by
  simpa [Memory.fetch] using here.code.fetch (count := 4) (by simp)

/-- The bytes of some instructions. -/
abbrev Processor.bytes (processor : Processor machine Instruction) :
    List Instruction → List UInt8 :=
  toBytes processor.order processor.encode

/-- The instructions run one after another, and leave a state that meets `post`. -/
def Processor.Computes (processor : Processor machine Instruction) :
    List Instruction → machine.State → (machine.State → Prop) → Prop
  | [], state, post => post state
  | first :: rest, state, post => processor.Encodable first ∧ processor.isBranch first = false ∧
    ∃ next, processor.execute state first = some next ∧ Tidy machine state next ∧
      processor.Computes rest next post

/-- The rest of the code, after an instruction has had this result. With this the simplifier runs
one instruction at a time, and never looks at the rest before it knows the state. -/
def Processor.Continues (processor : Processor machine Instruction) (state : machine.State)
    (rest : List Instruction) (post : machine.State → Prop) (result : Option machine.State) :
    Prop :=
  ∃ next, result = some next ∧ Tidy machine state next ∧ processor.Computes rest next post

@[simp] theorem computes_nil : processor.Computes [] state post ↔ post state := .rfl

@[simp] theorem computes_cons {first} : processor.Computes (first :: rest) state post ↔
    processor.Encodable first ∧ processor.isBranch first = false ∧
      processor.Continues state rest post (processor.execute state first) := .rfl

@[simp] theorem continues_some {next} :
    processor.Continues state rest post (@some (no_index _) next) ↔
      Tidy machine state next ∧ processor.Computes rest next post := by simp [Processor.Continues]

namespace Processor.Computes

theorem mono (computes : processor.Computes code state post)
    (implies : ∀ final, post final → weaker final) : processor.Computes code state weaker := by
  induction code generalizing state with
  | nil => exact implies _ computes
  | cons _ _ ih =>
    obtain ⟨fits, straight, next, executes, tidy, after⟩ := computes
    exact ⟨fits, straight, next, executes, tidy, ih after⟩

theorem append (computes : processor.Computes code state (processor.Computes rest · post)) :
    processor.Computes (code ++ rest) state post := by
  induction code generalizing state with
  | nil => exact computes
  | cons _ _ ih =>
    obtain ⟨fits, straight, next, executes, tidy, after⟩ := computes
    exact ⟨fits, straight, next, executes, tidy, ih after⟩

/-- The processor, on the bytes of straight-line code, does what the code computes. -/
theorem does {steps} (computes : processor.Computes code state post)
    (few : code.length ≤ steps := by simp <;> omega) :
    processor.Does steps (processor.bytes code) state post := by
  refine .mono (steps := code.length) ?_ (fun _ => id) few
  clear few
  induction code generalizing state with
  | nil => exact .nil computes
  | cons first rest ih =>
    obtain ⟨fits, straight, next, executes, tidy, after⟩ := computes
    rw [Processor.bytes, toBytes, wordBytes_eq, List.length_cons, Nat.add_comm]
    refine (Mover.Does.one (post := (· = next)) (fun pc here => ?_)
      (by simp [processor.aligned]) tidy
      rfl).append fun _ is => is ▸ ih after
    rw [processor.step_eq _ _ _ fits here, processor.execute_at _ _ _ straight, executes,
      length_wordBytes]
    rfl

end Processor.Computes

end Surety.Jit.Fixed
