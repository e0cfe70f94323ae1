// SPDX-License-Identifier: MIT OR Apache-2.0
// What `clang -fpass-plugin=` loads for the monitor. It raises each store's base register to the
// end of monitor memory. It runs after registers are allocated, so no masked address is spilled.

#include "llvm/Config/llvm-config.h"

#if LLVM_VERSION_MAJOR != 22
#error "Surety's plugin needs clang 22 and its headers (Debian: clang-22 and llvm-22-dev)"
#endif

#include "Stores.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/CodeGen/LivePhysRegs.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/InitializePasses.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"

using namespace llvm;

namespace surety {
namespace {

constexpr int64_t ConditionLess = 12;
constexpr int64_t WordSize = 8;

/// A bit for each general register, and one for the flags.
using Registers = uint32_t;
constexpr std::array Names{"RAX", "RCX", "RDX", "RSI", "RDI", "R8",  "R9",  "R10",
                           "R11", "RBX", "RBP", "R12", "R13", "R14", "R15", "EFLAGS"};
constexpr Registers Flags = 1U << (Names.size() - 1);

/// The registers that have been masked: as addresses, and as offsets from GS.
using Masked = std::array<Registers, 2>;

class Masker : public MachineFunctionPass {
public:
  static char ID;
  Masker() : MachineFunctionPass(ID) {}

protected:
  bool runOnMachineFunction(MachineFunction &Function) override {
    learnTarget(Function);
    DenseMap<const MachineBasicBlock *, Masked> AtEnd;
    for (MachineBasicBlock &Block : Function) {
      Known = atStart(Block, AtEnd);
      findLiveRegisters(Block);
      for (MachineInstr &Instruction : make_early_inc_range(Block)) {
        maskStores(Instruction);
        forgetChanged(Instruction);
      }
      AtEnd[&Block] = Known;
    }
    return true;
  }

private:
  const TargetInstrInfo *Instructions = nullptr;
  const TargetRegisterInfo *Target = nullptr;
  // The x86 back end's headers are not installed.
  StringMap<unsigned> Opcodes, Numbers;
  std::array<Register, Names.size()> Tracked;
  Masked Known{};
  DenseMap<const MachineInstr *, Registers> LiveBefore;

  void learnTarget(const MachineFunction &Function) {
    Instructions = Function.getSubtarget().getInstrInfo();
    Target = Function.getSubtarget().getRegisterInfo();
    if (!Opcodes.empty())
      return;
    for (unsigned Opcode = 0; Opcode < Instructions->getNumOpcodes(); ++Opcode)
      Opcodes[Instructions->getName(Opcode)] = Opcode;
    for (unsigned Number = 1; Number < Target->getNumRegs(); ++Number)
      Numbers[Target->getName(Number)] = Number;
    transform(Names, Tracked.begin(), [&](StringRef Name) { return named(Name); });
  }

  [[nodiscard]] Register named(StringRef Name) const { return Numbers.at(Name); }

  template <typename Test> [[nodiscard]] Registers those(Test Holds) const {
    Registers Found = 0;
    for (const auto [Bit, It] : enumerate(Tracked))
      Found |= Holds(It) ? 1U << Bit : 0;
    return Found;
  }

  [[nodiscard]] Registers bitOf(Register Wanted) const {
    return those([&](Register It) { return It == Wanted; });
  }

  /// A return can come from anywhere, and assembly may hold a call or a fixup.
  static bool isBarrier(const MachineInstr &Instruction) {
    return Instruction.isCall() ||
           (Instruction.isInlineAsm() &&
            *Instruction.getOperand(InlineAsm::MIOp_AsmString).getSymbolName() != '\0');
  }

  static Masked atStart(MachineBasicBlock &Block,
                        const DenseMap<const MachineBasicBlock *, Masked> &AtEnd) {
    const MachineBasicBlock *Previous = Block.getPrevNode();
    // The audit cannot tell that a trap or a call does not go on.
    const bool HasUnknownWayIn =
        Previous == nullptr || Block.pred_empty() || Block.isInlineAsmBrIndirectTarget() ||
        Block.hasAddressTaken() ||
        (!Previous->isSuccessor(&Block) && Previous->getFirstTerminator() == Previous->end());
    if (HasUnknownWayIn)
      return {};
    Masked Common{~0U, ~0U};
    for (const MachineBasicBlock *Predecessor : Block.predecessors()) {
      const Masked There = AtEnd.lookup(Predecessor);
      Common = {Common[0] & There[0], Common[1] & There[1]};
    }
    return Common;
  }

  void findLiveRegisters(const MachineBasicBlock &Block) {
    const MachineRegisterInfo &Function = Block.getParent()->getRegInfo();
    LivePhysRegs Live(*Target);
    Live.addLiveOuts(Block);
    LiveBefore.clear();
    for (const MachineInstr &Instruction : reverse(Block)) {
      Live.stepBackward(Instruction);
      LiveBefore[&Instruction] = those([&](Register It) { return !Live.available(Function, It); });
    }
  }

  void forgetChanged(const MachineInstr &Instruction) {
    if ((Known[0] | Known[1]) == 0)
      return;
    const Registers Changed = those([&](Register It) {
      return isBarrier(Instruction) || Instruction.modifiesRegister(It, Target);
    });
    Known = {Known[0] & ~Changed, Known[1] & ~Changed};
  }

  void maskStores(MachineInstr &Instruction) {
    for (const Address Stored : storedAddresses(Instruction)) {
      const Register First = Instruction.getOperand(Stored.First + Base).getReg();
      if (Instruction.getOperand(Stored.First + Index).getReg().isValid())
        maskSum(Instruction, Stored);
      else if (bitOf(First) != 0)
        maskOnce(Instruction, First, Stored.IsPerCpu);
    }

    const StringRef Name = Instructions->getName(Instruction.getOpcode());
    if (Name.starts_with("REP_MOVS") || Name.starts_with("REP_STOS"))
      maskOnce(Instruction, named("RDI"), false);
    // Pushes and calls are not masked, so the stack pointer is.
    if ((Name == "MOV64rr" || Name == "LEA64r") &&
        Instruction.getOperand(0).getReg() == named("RSP") &&
        bitOf(Instruction.getOperand(1).getReg()) != 0)
      maskOnce(Instruction, Instruction.getOperand(1).getReg(), false);
  }

  void maskOnce(MachineInstr &User, Register Pointer, bool IsPerCpu) {
    Registers &Done = Known[IsPerCpu ? 1 : 0];
    if ((Done & bitOf(Pointer)) != 0)
      return;
    MachineInstr &Place = earlierWithoutFlags(User, Pointer);
    mask(Place, Pointer, IsPerCpu, (LiveBefore.at(&Place) & Flags) != 0);
    Done |= bitOf(Pointer);
  }

  /// Where the pointer is already the same and the flags are free, or else the instruction itself.
  MachineInstr &earlierWithoutFlags(MachineInstr &User, Register Pointer) const {
    MachineInstr *Place = &User;
    while ((LiveBefore.at(Place) & Flags) != 0) {
      Place = Place->getPrevNode();
      if (Place == nullptr || !LiveBefore.contains(Place) || isBarrier(*Place) ||
          Place->modifiesRegister(Pointer, Target))
        return User;
    }
    return *Place;
  }

  MachineInstrBuilder insert(MachineInstr &Before, StringRef Opcode) const {
    return BuildMI(*Before.getParent(), Before, Before.getDebugLoc(),
                   Instructions->get(Opcodes.at(Opcode)));
  }

  void mask(MachineInstr &Before, Register Pointer, bool IsPerCpu, bool KeepsFlags) const {
    const auto WithFloor = [&](const MachineInstrBuilder &Builder) {
      const char *Floor = IsPerCpu ? "surety_offset_floor" : "surety_store_floor";
      return Builder.addReg(named("RIP")).addImm(1).addReg(0).addExternalSymbol(Floor).addReg(0);
    };
    if (KeepsFlags)
      insert(Before, "PUSHF64");
    WithFloor(insert(Before, "CMP64rm").addReg(Pointer));
    WithFloor(insert(Before, "CMOV64rm").addDef(Pointer).addReg(Pointer)).addImm(ConditionLess);
    if (KeepsFlags)
      insert(Before, "POPF64");
  }

  /// No instruction can name both a high byte and one of r8 to r15.
  [[nodiscard]] Registers unencodableIn(const MachineInstr &Store) const {
    const bool HasHighByte = any_of(Store.explicit_operands(), [&](const MachineOperand &It) {
      return It.isReg() &&
             is_contained({named("AH"), named("BH"), named("CH"), named("DH")}, It.getReg());
    });
    return those([&](Register It) { return HasHighByte && Target->getEncodingValue(It) >= 8; });
  }

  /// An address with an index is first added up in a register of its own.
  void maskSum(MachineInstr &Store, Address Stored) {
    const Registers Used =
        Flags | unencodableIn(Store) | those([&](Register It) {
          return Store.readsRegister(It, Target) || Store.modifiesRegister(It, Target);
        });
    const Registers Free = ~(Used | LiveBefore.at(&Store)) & (Flags - 1);
    const Register Sum = Tracked.at(countr_zero(Free != 0 ? Free : ~Used));
    if (Free == 0)
      borrow(Store, Sum);

    const MachineInstrBuilder Adder = insert(Store, "LEA64r").addDef(Sum);
    for (const AddressPart Part : {Base, Scale, Index, Displacement})
      Adder.add(Store.getOperand(Stored.First + Part));
    Adder.addReg(0);
    mask(Store, Sum, Stored.IsPerCpu, (LiveBefore.at(&Store) & Flags) != 0);
    Store.getOperand(Stored.First + Base).setReg(Sum);
    Store.getOperand(Stored.First + Scale).setImm(1);
    Store.getOperand(Stored.First + Index).setReg(0);
    Store.getOperand(Stored.First + Displacement).ChangeToImmediate(0);
    Known = {Known[0] & ~bitOf(Sum), Known[1] & ~bitOf(Sum)};
  }

  /// Keeps a register on the stack around an instruction.
  void borrow(MachineInstr &Store, Register Borrowed) const {
    if (Store.getOpcode() == TargetOpcode::INLINEASM_BR || Store.isTerminator())
      Store.emitGenericError("no register is free for masking this store");
    insert(Store, "PUSH64r").addReg(Borrowed);
    BuildMI(*Store.getParent(), std::next(Store.getIterator()), Store.getDebugLoc(),
            Instructions->get(Opcodes.at("POP64r")), Borrowed);
    // An explicit rsp with three more operands after it is the base of an address.
    for (unsigned At = 0; At + AddressSize <= Store.getNumOperands(); ++At) {
      const MachineOperand &Operand = Store.getOperand(At);
      MachineOperand &Offset = Store.getOperand(At + Displacement);
      if (Operand.isReg() && Operand.getReg() == named("RSP") && Operand.isUse() &&
          Store.getOperand(At + Scale).isImm() && Store.getOperand(At + Index).isReg() &&
          Offset.isImm() && Store.getOperand(At + Segment).isReg())
        Offset.setImm(Offset.getImm() + WordSize);
    }
  }
};

char Masker::ID = 0;

} // namespace
} // namespace surety

static void install(PassBuilder & /*Builder*/) {
  static const RegisterPass<surety::Masker> Pass("surety-mask", "Mask stores");
  // Later, a return is a jump that no longer says which registers it needs.
  static const RegisterTargetPassConfigCallback Callback(
      [](TargetMachine &, PassManagerBase &, TargetPassConfig *Config) {
        Config->insertPass(&StackMapLivenessID, &surety::Masker::ID);
      });
}

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "surety-mask", "1", install};
}
