//! What has become of each request, in the words of the source file and the command.

pub mod causes;
pub mod dropped;
pub mod ledger;
pub mod portable;
pub mod second_run;
