"""The words that people and programs put in header cells. Patterns match `plain` labels."""

import re

from regweave.contract.names import plain
from regweave.contract.times import TIME_WORDS

CORNER = "target\\regulator"
"""The first cell of an edge matrix, which says which axis is which."""
SUMMARY_ROWS = ("__", "N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous")
"""How the names of HTSeq's and STAR's rows of unassigned reads begin."""
COUNTER_HEADERS = ("", "unnamed0", "x", "1", "index", "no", "nr", "row")
TOTAL_WORDS = ("total", "totals", "grandtotal", "sum")
MEAN_WORDS = ("mean", "average")

GENE_ANNOTATION = re.compile(
    r"chr|chrom|chromosome(scaffold)?(name)?|seqnames?|strand|width|version|"
    r"(gene|transcript|tx)?(start|end|stop)(position)?|tss|transcriptionstartsite|"
    r"(gene|transcript|tx|cds|exon|eff|effective)?length|(ncbi|entrez)(gene)?(id)?|geneid|"
    r"description|(gene)?biotype|(gene|percentagegene)?gccontent|transcriptcount|"
    r"basemean|log2?(fc|foldchange)|lfcse|logcpm|aveexpr|pval(ue)?|padj|adjpval|qvalue|fdr"
)
SAMPLE_ANNOTATION = re.compile(r"condition|treatment|time|timepoint|hours?|days?|replicate|batch")
SAMPLE_ROW = re.compile(
    r"(?i:((subject|donor|patient|sample)s?[ _.]?)(id|name|number)?|id|tod|time[ _.]?of[ _.]?death|"
    r"zt|times?|hours?|batch|age|sex|site|tissue)(_[CD])?"
)
"""Matches a cell as written: the name of a row that describes samples, and is no gene."""
QUANTITIES = ("tpm", "fpkm", "numreads", "estcounts", "expectedcount")
"""What salmon, kallisto and RSEM report, side by side, for one sample."""

_NAME_HEADER = re.compile(
    r"(gene|probe|set|feature|transcript|tracking|target|regulator|locus|protein|sample|row|"
    r"ensembl|entrez|ncbi|hgnc|mgi|orf|agi|tair|external|stable|seed|transcriptionfactor|tf|"
    r"idref|identifier|id|name|symbol|tag|list|version)+s?"
)
# These are also names of genes: T, Hr, ct, Min.
_SHORT_TIME_WORDS = ("t", "h", "hr", "ct", "tp", "min", "mins")


def heads_names(cell: str) -> bool:
    """Whether a cell is a heading for ids or names, such as "Gene stable ID". TF is a gene."""
    word = plain(cell[:80])
    return word != "tf" and _NAME_HEADER.fullmatch(word) is not None


def heads_times(cell: str) -> bool:
    """Whether a cell is a heading for times, and not the name of a gene."""
    if plain(cell) in TIME_WORDS:
        return plain(cell) not in _SHORT_TIME_WORDS
    return re.match(r"time[ _.]?(point)?[ _.](in|after|post|since)", cell.lower()) is not None


def heads_conditions(cell: str) -> bool:
    """Whether a cell is a heading for conditions."""
    return plain(cell) in ("condition", "conditions", "treatment", "treatments")
