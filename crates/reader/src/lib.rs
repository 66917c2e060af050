//! Reads LLVM IR into Wavelift's IR.
